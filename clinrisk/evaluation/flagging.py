"""Whom a rule finds and misses at its cut-off: sensitivity, specificity and the share flagged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.small_counts import is_small
from clinrisk.outcomes import influence
from clinrisk.outcomes.binary import Binary
from clinrisk.outcomes.influence import Statistic
from clinrisk.spec.card import SMALLEST_GROUP, Rates

RATE_TITLES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "flagged": "Flagged"}
LEAST_ROOM = SMALLEST_GROUP / 2
# From this coefficient of variation, one heavy row can be taken for several light rows.
BLURRING = 0.5
# A statistic, and how many rows of equal weight would make it as precise.
Share = tuple[Statistic, float]


@dataclass(frozen=True)
class Flagged:
    """Some rows, and a mask of those that a rule flags."""

    rows: Rows
    flags: Array

    @classmethod
    def of(cls, rows: Rows, flags: Array) -> "Flagged":
        return cls(replace(rows, answers=rows.answers[:, :0]), flags)

    def take(self, members: Array) -> "Flagged":
        return Flagged(self.rows.take(members), self.flags[members])

    @cached_property
    def shares(self) -> dict[str, Share]:
        """Those that these rows can give. With no case, for example, there is no sensitivity."""
        rows, flags = self.rows, self.flags.astype(np.float64)
        if not len(rows):
            return {}
        view = rows.at_horizon if rows.outcome_type.spec.is_forecast else None
        is_truncated = rows.has_late_entry
        parts = {"flagged": (flags, rows.population_weights)}
        if view is None or view.is_estimable:
            events, weights = rows.weighted
            parts["sensitivity"] = flags, weights * events
            parts["specificity"] = 1 - flags, weights * (1 - events)
        elif is_truncated:
            return {}
        shares = {}
        for name in RATE_TITLES:
            if name in parts and (weights := parts[name][1]).any():
                share = influence.mean(*parts[name], is_share=True)
                if view and (is_truncated or name != "flagged"):
                    share = view.corrected(share)
                shares[name] = share, weights.sum() ** 2 / (weights @ weights)
        return shares

    def rates(self) -> Rates:
        # At 0% or 100% no row has any influence, so the interval is Wilson's.
        return {
            name: share.estimate(self.rows.patients)
            if 0 < share.value < 1
            else Binary().mean_interval(size, share.value, 0.0)
            for name, (share, size) in self.shares.items()
        }

    def counts(self, members: Array) -> Array:
        """Shape (3, 2): for each rate, the flagged and the unflagged rows among its members."""
        cases, others = self._classes
        sides = np.array([self.flags & members, ~self.flags & members], dtype=np.float64)
        return np.array([sides @ cases, sides @ others, sides.sum(axis=1)])

    @cached_property
    def _classes(self) -> Array:
        return self.rows.outcome_type.class_shares(self.rows.outcome)


def withheld_rates(counts: Array) -> Array:
    """A mask, of shape (groups, 3), of the rates that would give back a count from 1 to 9.

    `counts` has shape (groups, 3, any), as `Flagged.counts` gives them, for groups that divide the
    rows. For example, a sensitivity of 95% among 60 cases would give back 3 missed cases.
    """
    sizes = counts[:, 2].sum(axis=1)
    # With the share flagged, either of sensitivity and specificity gives the other away.
    by_outcome = _with_cover(counts[:, :2].reshape(len(counts), -1), sizes)
    return np.column_stack([by_outcome, by_outcome, _with_cover(counts[:, 2], sizes)])


def _with_cover(counts: Array, sizes: Array) -> Array:
    """The total less the groups that are shown is the sum of the withheld groups' counts."""
    hidden = np.asarray(is_small(counts).any(axis=1))
    for group in np.argsort(sizes, kind="stable"):
        hidden[group] |= is_small(counts[hidden].sum(axis=0)).any()
    return hidden


def misses_few(counts: Array) -> Array:
    """A mask of the groups of which a card may say that under 10 cases are missed.

    The withheld groups' sum is known. If that is 11, for example, the words would show that one
    group has 1 missed case and the other has 10. So the sum must leave each count some room.
    """
    hidden, missed = withheld_rates(counts)[:, 0], counts[:, 0, 1]
    # Among fewer cases, the words would say little, or that under 10 are found.
    has_many = hidden & (counts[:, 0, :2].sum(axis=1) >= 2 * SMALLEST_GROUP)
    few = has_many & (missed < SMALLEST_GROUP)
    room = missed[hidden].sum() - SMALLEST_GROUP * (has_many & ~few).sum()
    if (few == hidden).all():
        room = min(room, (SMALLEST_GROUP - 1) * few.sum() - missed[few].sum())
    return few & (room >= LEAST_ROOM)


def are_counts_blurred(rows: Rows) -> bool:
    """Whether the weights vary so widely, as a survey's do, that a rounded rate gives no count.

    A case-cohort study's don't: every case has the same weight.
    """
    if rows.sampling is None:
        return False
    classes = (rows.sampling[part > 0] for part in rows.outcome_type.class_shares(rows.outcome))
    return all(
        len(np.unique(weights)) > len(weights) / 2 and weights.std() >= BLURRING * weights.mean()
        for weights in classes
    )


def has_both_outcomes(rows: Rows) -> bool:
    """Whether there are enough rows of each outcome to show a figure that rests on the outcome."""
    return bool(len(rows) and rows.outcome_type.smallest_cell(rows.outcome) >= SMALLEST_GROUP)


def matching_cut_off(rows: Rows, values: Array, share: float) -> float:
    """The cut-off for a score's values that flags the nearest to this share of the rows."""
    levels, places = np.unique(values, return_inverse=True)
    weights = np.bincount(places, rows.population_weights)
    shares = weights[::-1].cumsum()[::-1] / weights.sum()
    level = float(levels[np.abs(shares - share).argmin()])
    # All the digits of a continuous score would be one patient's own value.
    is_common = (values == level).sum() >= SMALLEST_GROUP
    return level if is_common else float(f"{level:.3g}")
