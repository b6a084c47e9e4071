"""Which subgroups are large enough to show, and which of them a model gets wrong."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.base.cells import name_key
from clinrisk.data.cohort import Cohort
from clinrisk.data.groups import NOT_RECORDED, subgroup_masks
from clinrisk.data.small_counts import withheld_cells
from clinrisk.evaluation.table_one import outcome_groups
from clinrisk.spec.card import SMALLEST_GROUP, Evaluation
from clinrisk.spec.schema import Choice

POOLED = "Pooled"
MOST_NAMED = 12
# With this many patients, a group's mean risk and its share flagged are worth a row.
LARGE_GROUP = 50
OUTCOMES_WITHHELD = "Too few rows have one of the outcomes to show any figure that rests on them."
FEWEST_EVENTS_TO_JUDGE = 50
# A smaller error can be statistically clear in a large table, and still matter to no patient.
SMALLEST_INTERCEPT, SMALLEST_SLOPE_ERROR = 0.1, 0.1


@dataclass(frozen=True)
class Groups:
    """A column's groups, as masks of the rows. No row is in two of `masks`."""

    masks: dict[str, Array]
    # The pool's members that are large, for figures that say nothing of the outcome.
    large_in_pool: dict[str, Array]
    # The pool's other rows, and their name.
    rest_of_pool: Array
    rest_name: str = ""
    # The column's values, in their own order.
    order: tuple[str, ...] = ()

    @property
    def pool(self) -> Array:
        return np.any([self.rest_of_pool, *self.large_in_pool.values()], axis=0)

    def take(self, rows: Array) -> "Groups":
        masks = {name: members[rows] for name, members in self.masks.items()}
        return Groups(masks, {}, self.pool[rows])

    def unpooled(self) -> "Groups":
        """For the holder of the file: the large members in place of their pool."""
        if not self.large_in_pool:
            return self
        every = self.masks | self.large_in_pool
        masks = {name: every[name] for name in self.order if name in every}
        rest = {self.rest_name: self.rest_of_pool} if self.rest_of_pool.any() else {}
        return Groups(masks | rest, {}, self.rest_of_pool)


def shown_groups(cohort: Cohort, column: str, tested: Array | bool = True) -> Groups:
    """Groups too small to show are pooled, so that none can be worked out."""

    def patients(members: Array) -> int:
        # One patient's many visits don't make a group.
        return len(np.unique(cohort.rows.patients[members & tested]))

    def size(members: Array) -> float:
        cell = cohort.rows.outcome_type.smallest_cell(cohort.outcome[members & tested])
        return min(patients(members), cell)

    def union(names: Iterable[str]) -> Array:
        return np.any(
            [np.zeros(len(cohort.outcome), bool), *map(groups.__getitem__, names)], axis=0
        )

    def pool_name(names: Iterable[str]) -> str:
        # A level is on the form anyway. Any other rare value could be one patient's own.
        members = [name for name in groups if name in names]
        named = [n for n in members if n in levels or patients(groups[n]) >= SMALLEST_GROUP]
        named = named[:MOST_NAMED]
        others = ["other values" if named else "rare values"] * (len(named) < len(members))
        return f"{POOLED}: {'; '.join([*named, *others])}"

    groups = subgroup_masks(cohort.schema, cohort.table.iloc[cohort.table_rows], column)
    levels = {NOT_RECORDED}
    for question in cohort.schema.asked:
        if isinstance(question, Choice) and name_key(question.source) == name_key(column):
            levels |= {level.label for level in question.levels}
    withheld = {}
    if name_key(column) in map(name_key, cohort.schema.answer_columns):
        withheld = _withheld_in_table_one(groups, cohort)
    pooled = [name for name, cells in withheld.items() if cells.any()]
    for name in sorted((n for n in groups if n not in pooled), key=lambda n: size(groups[n])):
        short = (union(pooled) & tested).any() and size(union(pooled)) < SMALLEST_GROUP
        if short or size(groups[name]) < SMALLEST_GROUP:
            pooled.append(name)
    masks = {name: members for name, members in groups.items() if name not in pooled}
    if masks and size(union(pooled)) >= SMALLEST_GROUP:
        masks[pool_name(pooled)] = union(pooled)
    countable = [name for name in pooled if name not in withheld or not withheld[name][0]]
    large = [name for name in countable if patients(groups[name]) >= LARGE_GROUP]
    if large and 0 < patients(union(set(pooled) - set(large))) < SMALLEST_GROUP:
        large.remove(min(large, key=lambda name: patients(groups[name])))
    rest = set(pooled) - set(large)
    in_order = {name: members for name, members in groups.items() if name in large}
    return Groups(masks, in_order, union(rest), pool_name(rest), tuple(groups))


def _withheld_in_table_one(groups: dict[str, Array], cohort: Cohort) -> dict[str, Array]:
    """Whether each group's size, and its count of each outcome, would give a small count back."""
    masks = [True, *outcome_groups(cohort.rows).values()]
    counts = np.array([[(members & mask).sum() for mask in masks] for members in groups.values()])
    return dict(zip(groups, withheld_cells(counts), strict=True))


def without_outcomes(evaluation: Evaluation) -> Evaluation:
    """What can be shown of a group whose events are too few, or would give away another's."""
    metrics = {name: value for name, value in evaluation.metrics.items() if name == "mean_risk"}
    return Evaluation(n=evaluation.n, metrics=metrics, notes=(OUTCOMES_WITHHELD,))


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
