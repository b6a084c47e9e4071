"""Which subgroups are large enough to show, and which of them a model gets wrong."""

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.base.cells import name_key
from clinrisk.data.cohort import Cohort
from clinrisk.data.groups import subgroup_masks
from clinrisk.data.small_counts import withheld_cells
from clinrisk.evaluation.table_one import outcome_groups
from clinrisk.spec.card import SMALLEST_GROUP, Evaluation

SMALL_GROUPS = "Small groups together"
FEWEST_EVENTS_TO_JUDGE = 50
# A smaller error can be statistically clear in a large table, and still matter to no patient.
SMALLEST_INTERCEPT, SMALLEST_SLOPE_ERROR = 0.1, 0.1


def shown_groups(cohort: Cohort, column: str, tested: Array | bool = True) -> dict[str, Array]:
    """Masks of the rows. Groups too small to show are pooled, so that none can be worked out."""

    def size(members: Array) -> float:
        # One patient's many visits don't make a group.
        patients = len(np.unique(cohort.rows.patients[members & tested]))
        return min(
            patients, cohort.rows.outcome_type.smallest_cell(cohort.outcome[members & tested])
        )

    groups = subgroup_masks(cohort.schema, cohort.table.iloc[cohort.table_rows], column)
    pooled = np.zeros(len(cohort.outcome), dtype=bool)
    if name_key(column) in map(name_key, cohort.schema.answer_columns):
        for name in _withheld_in_table_one(groups, cohort):
            pooled |= groups.pop(name)
    for name in sorted(groups, key=lambda name: size(groups[name])):
        short = (pooled & tested).any() and size(pooled) < SMALLEST_GROUP
        if short or size(groups[name]) < SMALLEST_GROUP:
            pooled |= groups.pop(name)
    if groups and size(pooled) >= SMALLEST_GROUP:
        groups[SMALL_GROUPS] = pooled
    return groups


def _withheld_in_table_one(groups: dict[str, Array], cohort: Cohort) -> list[str]:
    """Such a group's size and events would give a smaller group's back, by subtraction."""
    masks = [True, *outcome_groups(cohort.rows).values()]
    counts = np.array([[(members & mask).sum() for mask in masks] for members in groups.values()])
    return [name for name, row in zip(groups, withheld_cells(counts), strict=True) if row.any()]


def miscalibration(evaluation: Evaluation) -> str | None:
    """What is clearly wrong with the results, to follow "they". None if nothing is."""
    metrics, faults = evaluation.metrics, []
    level = metrics.get("calibration_intercept")
    if level and level.low * level.high > 0 and abs(level.value) >= SMALLEST_INTERCEPT:
        given, seen = metrics["mean_risk"].value, metrics["observed_rate"].value
        # With censoring, the intercept rests on fewer rows than the mean risk, and may disagree.
        if (seen > given) == (level.value > 0) and f"{given:.1%}" != f"{seen:.1%}":
            way = "low" if seen > given else "high"
            faults.append(f"run {way} ({given:.1%} predicted, {seen:.1%} observed)")
    slope = metrics.get("calibration_slope")
    if slope and not slope.low <= 1 <= slope.high and abs(slope.value - 1) >= SMALLEST_SLOPE_ERROR:
        way = "extreme" if slope.value < 1 else "moderate"
        faults.append(f"are too {way} (calibration slope {slope.value:.2f})")
    if (bias := metrics.get("bias")) and bias.low * bias.high > 0:
        faults.append(f"run {'high' if bias.value > 0 else 'low'} by {abs(bias.value):.2g}")
    return " and ".join(faults) or None


def miscalibrated_groups(by_column: dict[str, dict[str, Evaluation]]) -> list[str]:
    return [
        f"Where '{column}' is {name}, the results {fault}."
        for column, groups in by_column.items()
        for name, evaluation in groups.items()
        if (evaluation.n if evaluation.events is None else evaluation.events)
        >= FEWEST_EVENTS_TO_JUDGE
        and (fault := miscalibration(evaluation))
    ]
