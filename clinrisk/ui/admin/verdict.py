"""The verdict beside a Publish button, and the confirmation that a poor model needs."""

from dataclasses import replace

import streamlit as st

from clinrisk.base.errors import ClinriskError
from clinrisk.evaluation.readiness import Verdict, against_chance, on_own_rows, on_same_rows
from clinrisk.models.bundle import Bundle
from clinrisk.spec.card import Comparison
from clinrisk.ui.text import plain
from clinrisk.workspace import catalog, queue


def verdicts(
    bundle: Bundle, replaced: catalog.Entry | None, job: queue.Job | None = None
) -> list[Verdict]:
    """`job` is the one that made the model, which may have compared it with others."""
    card, result = bundle.card, job.result if job else {}
    paired = dict(card.others)
    if "comparison" in result:
        paired["the same model without DP-SGD"] = Comparison.model_validate(result["comparison"])
    found, old = [against_chance(card)], None
    if replaced:
        try:
            old = replaced.bundle
        except ClinriskError as error:
            # A damaged model must not stand in the way of its own replacement.
            found.append(Verdict(str(error)))
    for other, comparison in paired.items():
        if cost := on_same_rows(comparison, other):
            # A step is expected to cost something. That matters if clinicians have yet to pay it.
            is_new = old is not None and other not in old.card.others
            found.append(replace(cost, is_concern=cost.is_concern and is_new))
    if old and (beside := _against(bundle, old, str(replaced), result.get("replaced", {}))):
        found.append(beside)
    return found


def _against(bundle: Bundle, old: Bundle, name: str, stored: queue.Json) -> Verdict | None:
    """`stored` is the training job's comparison with the model that was published then."""
    other = f"{name}, which it replaces"
    if stored.get("model") == name and "comparison" in stored:
        return on_same_rows(Comparison.model_validate(stored["comparison"]), other)
    ours, theirs = bundle.schema.outcome, old.schema.outcome
    if (
        ours.is_forecast
        and not theirs.is_forecast
        and ours.column.casefold() == theirs.column.casefold()
    ):
        return Verdict(f"It allows for censoring and {other}, doesn't, so their figures differ.")
    if (ours.kind, ours.column.casefold()) != (theirs.kind, theirs.column.casefold()):
        text = f"It predicts '{ours.column}', but {other}, predicts '{theirs.column}'."
        return Verdict(text, is_concern=True)
    if ours.is_forecast and ours.period != theirs.period:
        text = f"It forecasts {ours.period}, but {other}, forecasts {theirs.period}."
        return Verdict(text, is_concern=True)
    if bundle.card.recalibration and bundle.card.data_checksum == old.card.data_checksum != "":
        # Recalibration keeps the ranking, so a lower AUROC only reflects the narrower population.
        return None
    return on_own_rows(bundle.card, old.card, other)


def draw_verdicts(found: list[Verdict], key: str) -> bool:
    """Show the verdicts, and say whether publishing may go ahead."""
    if passed := [verdict.text for verdict in found if not verdict.is_concern]:
        st.caption(plain(" ".join(passed)))
    if not (concerns := [verdict.text for verdict in found if verdict.is_concern]):
        return True
    st.warning(plain("\n".join(concerns)))
    # The key holds the concerns, so that a tick never stands for ones that came after it.
    return st.checkbox("Publish it anyway", key=f"anyway-{key}-{hash(tuple(concerns))}")
