"""Data minimization: a shorter, coarser form for a model, with no retraining."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clinrisk.card import Protection
from clinrisk.cells import name_key
from clinrisk.data.cohort import Cohort, Rows, read_cohort
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Array, Item, Layout
from clinrisk.data.split import assign_folds
from clinrisk.errors import ClinriskError, Notify, listing
from clinrisk.explain.ask_next import is_askable
from clinrisk.models.calibration import Calibration
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.widening import Widening
from clinrisk.predictor import Predictor
from clinrisk.privacy.search import Search, side_agreements
from clinrisk.privacy.short_form import Form, narrowed, short_schema, sources
from clinrisk.training.calibrate import View, blank_points, fitted_to, points_of, with_margins
from clinrisk.training.evidence import beside, evidence
from clinrisk.training.fit import checksum, trainable_cohort
from clinrisk.training.held_out import HeldOut
from clinrisk.training.insights import gather_insights
from clinrisk.training.progress import Progress, Reporter
from clinrisk.training.validation import plan_validation

MOST_SEARCHED = 4_000
MOST_CALIBRATED = 20_000
SEEN = (
    "The full model was fitted to these rows, so the AUROC or error here flatters both forms. The "
    "agreement is not affected. For fair figures, minimize or evaluate with other patients."
)
NOTES = (
    "Less is collected from each new patient. The fitted model is unchanged, so this does nothing "
    "for the patients that it was trained on.",
    "The bins, the calibration and the figures on this card come from the file that was given, and "
    "no earlier step's guarantee covers them.",
)


def check_agreement(agreement: float) -> None:
    if not 0.5 < agreement <= 1:
        raise ClinriskError(
            f"The agreement lies above 0.5 and up to 1 (0.95 for 95%), got {agreement:g}."
        )


def check_minimizable(ensemble: Ensemble, agreement: float) -> None:
    check_agreement(agreement)
    if ensemble.full:
        raise ClinriskError("This is already a short form. Minimize the full model instead.")


def shorten(
    ensemble: Ensemble,
    rows: Rows,
    agreement: float,
    report: Reporter,
    *,
    banned: Collection[int] = (),
    only: Collection[int] | None = None,
    seed: int = 0,
) -> tuple[Ensemble, Form]:
    """Half of the rows choose the form. The others calibrate it, and must agree with it too."""
    layout = ensemble.layout
    allowed = [item.index for item in layout.items if item.index not in banned]
    rows = replace(rows, answers=without(rows.answers, banned))
    halves = assign_folds(rows.outcome, rows.patients, 2, seed)
    searched, checked = (
        rows.take(halves == h).sample(most, seed)
        for h, most in enumerate((MOST_SEARCHED, MOST_CALIBRATED))
    )
    open_items = [index for index in allowed if only is None or index in only]
    search = Search(ensemble, searched.answers, allowed, open_items, agreement)
    full, base = ensemble.linear(checked.answers), ensemble.calibration.base
    for form in reversed(search.forms(report)):
        if form == dict.fromkeys(range(len(layout.items))):
            break
        report(Progress(1.0, "recalibrating"))
        short = _short_model(ensemble, form, searched.answers, checked, seed)
        shares, _ = side_agreements(full, short.linear(narrowed(form, checked.answers)), base)
        if shares.min() >= agreement or form == search.whole:
            return short, form
    return ensemble, search.whole


def without(answers: Array, banned: Collection[int]) -> Array:
    return np.where(np.isin(range(answers.shape[1]), list(banned)), np.float32(np.nan), answers)


def _short_model(full: Ensemble, form: Form, searched: Array, rows: Rows, seed: int) -> Ensemble:
    """Calibrated to the full model's results, which works even on rows that it was fitted to."""
    layout, old = Layout(short_schema(full.layout, form)), full.calibration
    own = replace(rows, answers=narrowed(form, rows.answers))
    weights = np.array(old.weights)[sorted(form)]
    start = Ensemble(
        layout,
        Encoder.fitted(layout, own.answers, 8),
        full.members,
        full.distortion,
        Calibration(base=old.base, empty=old.empty, weights=tuple(weights / weights.sum())),
        Widening(
            form=full.layout.schema, encoder=full.encoder, sources=tuple(sources(form, searched))
        ),
    )
    whole = points_of(start, own.answers, full.predict(rows.answers))
    blanks = blank_points(fitted_to(start, [whole]), own.answers, seed, copies=2)
    short = fitted_to(start, [whole, blanks])
    if layout.is_binary:
        return short
    # On rows that it was fitted to, the errors are too small. The full form's margin is a floor.
    margins = with_margins(short, [View(short, own)], seed).calibration.margins
    return replace(
        short,
        calibration=short.calibration.changed(
            margins=np.maximum(margins, old.margins[-1]).tolist()
        ),
    )


def banned_items(layout: Layout, drop: Sequence[str], care_markers: bool) -> set[int]:
    banned = {item.index for item in layout.items if care_markers and not is_askable(item)}
    for name in drop:
        named = {
            i.index
            for i in layout.items
            if name_key(name) in map(name_key, (i.column, i.question.name))
        }
        if not named:
            raise ClinriskError(
                f"The model doesn't ask '{name}'. It asks "
                f"{listing((i.column for i in layout.asked), 20)}."
            )
        banned |= named
    banned |= {index for index, inputs in layout.derived.items() if banned & set(inputs)}
    if len(banned) == len(layout.items):
        raise ClinriskError("That would leave no question. Drop fewer.")
    return banned


def minimize(
    predictor: Predictor,
    table: pd.DataFrame,
    agreement: float,
    *,
    drop: Sequence[str] = (),
    care_markers: bool = False,
    notify: Notify,
    report: Reporter,
) -> Predictor:
    """With `care_markers` or `drop`, agreement is with the full model when those are unknown."""
    full, layout, seed = predictor.ensemble, predictor.layout, predictor.settings.seed
    check_minimizable(full, agreement)
    banned, cohort = banned_items(layout, drop, care_markers), trainable_cohort(layout, table)
    test, seen = _test_rows(predictor, cohort)
    for message in [*cohort.warnings(), *[SEEN] * seen]:
        notify(message)
    short, form = shorten(
        full, cohort.rows.take(~test), agreement, report, banned=banned, seed=seed
    )

    # From here on the file is read through the short form, as it will be in use.
    own = read_cohort(short.layout, table)
    held, tested = HeldOut(own.rows, layout.is_binary), own.rows.take(test)
    held.record(short, test)
    reference = full.linear(without(cohort.answers[test], banned))
    shares, sizes = side_agreements(reference, short.linear(tested.answers), full.calibration.base)
    step = _step(predictor, short.layout, form, agreement, shares, sizes, banned)
    earlier = [s for s in predictor.card.privacy if "attack_auroc" not in s.figures]
    if short is full:
        return predictor.with_card(privacy=(*predictor.card.privacy, step))
    by_full = np.full(len(test), np.nan)
    by_full[test] = full.predict(cohort.answers[test])
    card = predictor.card.changed(
        **evidence(short.layout, table, own, held) | {"blanks": {}},
        method=f"On {test.sum():,} rows that played no part in making the short form. "
        "The saved model is the one evaluated.",
        baseline=None,
        others={"the full form": beside(held, by_full)},
        warnings=(*predictor.card.warnings, *[SEEN] * seen),
        privacy=(*earlier, step),
    )
    return Predictor(
        short, predictor.settings, card, gather_insights([View(short, tested)], own.rows, seed)
    )


def _test_rows(predictor: Predictor, cohort: Cohort) -> tuple[Array, bool]:
    """The rows to measure on, and whether the full model is known to have been fitted to them."""
    rows, seed = cohort.rows, predictor.settings.seed
    is_own = checksum(rows) == predictor.card.data_checksum
    plan = plan_validation(rows, seed, binary=predictor.layout.is_binary)
    if is_own and not plan.refit:
        return plan.tests[0], False
    return assign_folds(rows.outcome, rows.patients, 3, seed + 3) == 0, is_own


def _step(
    old: Predictor,
    short: Layout,
    form: Form,
    wanted: float,
    shares: Array,
    sizes: Array,
    banned: set[int],
) -> Protection:
    layout, level = old.layout, old.card.outcome_mean
    threshold = f"{level:.1%}" if layout.is_binary else f"{level:.3g}"
    counts = {
        "questions_before": len(layout.schema.asked),
        "questions_after": len(short.schema.asked),
        "items_before": len(layout.asked),
        "items_after": len(short.asked),
    }
    notes = list(NOTES)
    if short is layout:
        notes = ["Nothing can go at this agreement, so the form is unchanged."]
    elif shares.min() < wanted:
        notes.insert(
            0, f"On held-out rows the agreement falls short of the {wanted:.1%} that was asked for."
        )
    if banned:
        names = listing((layout.items[index].label for index in sorted(banned)), 50)
        notes.append(
            f"Left out on request, and unknown to the full model in the comparison: {names}."
        )
    kept = dict(zip(sorted(form), short.items, strict=True))
    return Protection(
        title="Minimization",
        facts={
            "Questions": "{questions_before} before, {questions_after} after".format(**counts),
            "Items (each option is one)": "{items_before} before, {items_after} after".format(
                **counts
            ),
            "Agreement asked for": f"{wanted:.1%} on each side of the average, {threshold}",
            "Agreement above it": f"{shares[1]:.1%} of {sizes[1]:,} held-out rows",
            "Agreement below it": f"{shares[0]:.1%} of {sizes[0]:,} held-out rows",
        },
        figures=counts
        | {"agreement": shares.min(), "agreement_above": shares[1], "agreement_below": shares[0]},
        table=tuple(
            {"Still asked": item.label, "How": _how(item, kept[item.index])}
            for item in layout.asked
            if item.index in kept
        ),
        notes=tuple(notes),
    )


def _how(before: Item, after: Item) -> str:
    return "as before" if before.categories == after.categories else " | ".join(after.categories)
