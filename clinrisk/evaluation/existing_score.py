"""A model beside an existing score, which a column of the table holds for each patient."""

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, counted, listing
from clinrisk.base.notices import Quoted
from clinrisk.data.cohort import Cohort
from clinrisk.evaluation.bands import make_bands
from clinrisk.evaluation.metrics import RANKING, compare
from clinrisk.spec.card import SMALLEST_GROUP, ExistingScore
from clinrisk.spec.schema import Schema
from clinrisk.tables.columns import Columns, Factorized, parse_numbers

POINTS = (
    "It was taken as points, and judged on ranking alone. If it holds percentages, write them with "
    "a % sign or as 0 to 1."
)
ANOTHER_OUTCOME = "That score predicts another outcome, and was not tested on that outcome here."
AS_IT_STANDS = "It is judged as it stands, without recalibration."


def read_score(cohort: Cohort, name: str) -> tuple[Array, bool]:
    """Each row's value or NaN, and whether they are points rather than predictions."""
    column = Columns(cohort.table).get(name, "column to compare with").iloc[cohort.table_rows]
    values, unreadable = parse_numbers(column, ())
    distinct = Factorized.of(column)
    signs = np.array([value.endswith("%") for value in distinct.values])[distinct.row_codes]
    values, is_percent = np.where(signs, values / 100, values), signs.any()
    if unreadable.any():
        raise ClinriskError(
            f"The score '{name}' should hold numbers, but holds ",
            Quoted(listing(dict.fromkeys(map(cells.tidy, column[unreadable]))), "other values"),
            ". Correct those cells, or leave them blank.",
        )
    known = values[~np.isnan(values)]
    is_risk = ((known >= 0) & (known <= 1)).all() and (is_percent or (known % 1).any())
    return values, cohort.rows.outcome_type.has_classes and not is_risk


def existing_score(
    schema: Schema, cohort: Cohort, name: str, predicted: Array, mean: float
) -> ExistingScore:
    """Compares on the rows with both values. `predicted` is NaN for a row that is not held out."""
    values, is_points = read_score(cohort, name)
    published = schema.published_scores.get(name)
    note, caveat = POINTS if is_points else AS_IT_STANDS, ""
    if published and published.ranking_only and cohort.rows.outcome_type.has_classes:
        caveat = "" if is_points else ANOTHER_OUTCOME
        is_points, note = True, "It is judged on ranking alone."
    both = ~np.isnan(predicted + values)
    rows, ours, other = cohort.rows.take(both), predicted[both], values[both]
    if not both.any() or rows.outcome_type.smallest_cell(rows.outcome) < SMALLEST_GROUP:
        raise ClinriskError(
            f"'{name}' has a value in {counted(len(rows), 'measured row')}. A comparison takes "
            f"{SMALLEST_GROUP} with each outcome, or {2 * SMALLEST_GROUP} scores."
        )
    # Only the order of points is judged. As ranks between 0 and 1, they can stand in for risks.
    comparison = compare(rows, ours, _ranks(other) if is_points else other, mean)
    notes = [note]
    if is_points:
        metrics = {key: value for key, value in comparison.other.metrics.items() if key in RANKING}
        comparison = comparison.changed(
            other=comparison.other.changed(metrics=metrics, notes=()),
            differences={key: gap for key, gap in comparison.differences.items() if key in RANKING},
        )
    if (auroc := comparison.other.metrics.get("auroc")) and auroc.high < 0.5:
        notes.append("Its higher values go with fewer events. If so by design, reverse it first.")
    if blank := int((~np.isnan(predicted) & ~both).sum()):
        notes.append(f"Left out of both: {counted(blank, 'row')} without that score.")
    return ExistingScore(
        comparison=comparison.changed(notes=notes),
        is_points=is_points,
        our_bands=make_bands(rows, ours),
        other_bands=make_bands(rows, other),
        caveat=caveat,
    )


def _ranks(values: Array) -> Array:
    return pd.Series(values).rank().to_numpy() / (len(values) + 1)
