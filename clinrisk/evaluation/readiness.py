"""Whether a model is fit to publish: against chance, and against the one that it replaces."""

from collections.abc import Mapping
from dataclasses import dataclass

from clinrisk.evaluation.own_data import clearly_higher
from clinrisk.spec.card import Card, Comparison, Estimate

# A smaller loss can be statistically clear in a large table, and still matter to no patient.
AUROC_LOSS = 0.02
RELATIVE_ERROR_GAIN = 0.05
NAMES = {"auroc": "AUROC", "mae": "mean absolute error"}


@dataclass(frozen=True)
class Verdict:
    """With `is_concern`, publishing needs a confirmation."""

    text: str
    is_concern: bool = False


def against_chance(card: Card) -> Verdict:
    metrics = card.evaluation.metrics
    if auroc := metrics.get("auroc"):
        figure, is_better = f"AUROC {_shown(auroc)}, where guessing gives 0.5", auroc.low > 0.5
    elif (error := metrics.get("mae")) and (dummy := metrics.get("dummy_mae")):
        figure = f"an error of {_shown(error)}, where guessing the mean gives {dummy.value:.3g}"
        is_better = error.high < dummy.value
    else:
        return Verdict("This model is unmeasured: nothing shows that it beats chance.", True)
    return Verdict(
        f"{'Better' if is_better else 'No better'} than chance: {figure}.", not is_better
    )


def _shown(estimate: Estimate) -> str:
    return f"{estimate.value:.3g} (95% interval {estimate.low:.3g} to {estimate.high:.3g})"


def on_same_rows(comparison: Comparison, other: str) -> Verdict | None:
    ours, theirs = comparison.ours.metrics, comparison.other.metrics
    if not (name := _shared_metric(ours, theirs)):
        return None
    change = comparison.differences[name]
    is_clear = change.high < 0 if name == "auroc" else change.low > 0
    return _compared(name, ours[name], theirs[name], is_clear, other, "on the same rows")


def on_own_rows(card: Card, replaced: Card, other: str) -> Verdict | None:
    """Compares two cards, where no paired comparison exists."""
    ours, theirs = card.evaluation.metrics, replaced.evaluation.metrics
    if not (name := _shared_metric(ours, theirs)):
        return None
    higher, lower = (theirs, ours) if name == "auroc" else (ours, theirs)
    is_clear = clearly_higher(higher[name], lower[name])
    where = "each on its own held-out rows, which may be of different patients"
    return _compared(name, ours[name], theirs[name], is_clear, other, where)


def _shared_metric(ours: Mapping[str, Estimate], theirs: Mapping[str, Estimate]) -> str | None:
    return next((name for name in NAMES if name in ours and name in theirs), None)


def _compared(
    name: str, ours: Estimate, theirs: Estimate, is_clear: bool, other: str, where: str
) -> Verdict:
    if name == "auroc":
        is_worse = is_clear and theirs.value - ours.value >= AUROC_LOSS
    else:
        is_worse = is_clear and ours.value >= (1 + RELATIVE_ERROR_GAIN) * theirs.value
    figures = f"{NAMES[name]} {ours.value:.3g} against {theirs.value:.3g}, {where}"
    return Verdict(
        f"{'Clearly' if is_worse else 'Not clearly'} worse than {other}: {figures}.", is_worse
    )
