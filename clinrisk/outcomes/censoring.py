"""Times with right censoring and delayed entry, seen from one horizon.

An outcome is an array of records. A row is at risk after its `entry`, until its `time`, when it
ends by its `cause`. `leaving` is its hazard of being censored, relative to other rows. Where an
event and a censoring share a time, the event is taken to come first.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from clinrisk.base.arrays import Array
from clinrisk.outcomes.influence import Statistic

CENSORED, EVENT, COMPETING = 0, 1, 2
# Where censoring depends on the answers, the rows are sorted into strata by `leaving`. For each
# stratum there are so many censored rows, and as many that enter within this share of the horizon.
MOST_STRATA, ROWS_PER_STRATUM, EARLY_SHARE = 12, 20, 0.1
FEWEST_REACHING = 2
SMALLEST_SURVIVAL = 0.01


def timed_outcome(times: Array, causes: Array, entry: Array | float = 0.0) -> Array:
    fields = {"time": times, "cause": causes, "entry": entry, "leaving": 1.0}
    outcome = np.empty(len(times), dtype=[(name, np.float64) for name in fields])
    for name, values in fields.items():
        outcome[name] = values
    return outcome


def cumulative_incidence(outcome: Array, times: Array, sampling: Array | None = None) -> Array:
    """The Aalen-Johansen estimate, of shape (2, times): the event's, then the competing one's."""
    weights = AtHorizon(outcome, float(np.max(times)), sampling).weights
    order = np.argsort(outcome["time"])
    causes = outcome["cause"][order] == np.array([[EVENT], [COMPETING]])
    totals = np.pad((causes * weights[order]).cumsum(axis=1), ((0, 0), (1, 0)))
    return totals[:, np.searchsorted(outcome["time"][order], times, side="right")] / len(outcome)


class RiskSets:
    """Who is at risk at each distinct time, up to a horizon.

    The methods take and give arrays whose first axis is of rows or of those times.
    """

    def __init__(self, outcome: Array, horizon: float) -> None:
        self.times, self.last = np.unique(outcome["time"].clip(max=horizon), return_inverse=True)
        entry = outcome["entry"]
        self.first = np.where(entry > 0, np.searchsorted(self.times, entry, side="right"), 0)
        self.is_ever_at_risk = self.first <= self.last

    def _summed(self, places: Array, by_row: Array) -> Array:
        if by_row.size == len(places):
            sums = np.bincount(places, by_row.ravel(), len(self.times) + 1)
            return sums.reshape(-1, *by_row.shape[1:])
        shape, rows = (len(self.times) + 1, len(places)), np.arange(len(places))
        return sparse.csr_array((np.ones(len(places)), (places, rows)), shape) @ by_row

    def ending(self, by_row: Array) -> Array:
        """For each time, the sum over the rows that end then."""
        return self._summed(self.last, by_row)[:-1]

    def total(self, by_row: Array) -> Array:
        """For each time, the sum over the rows at risk."""
        not_ended = self.ending(by_row)[::-1].cumsum(axis=0)[::-1]
        return not_ended - self.entering_later(by_row) if self.first.any() else not_ended

    def entering_later(self, by_row: Array) -> Array:
        """For each time, the sum over the rows that are first at risk after that time."""
        return self._summed(self.first, by_row)[:0:-1].cumsum(axis=0)[::-1]

    def while_at_risk(self, by_time: Array) -> Array:
        """For each row, the sum over the times at which it is at risk."""
        so_far = np.concatenate([np.zeros_like(by_time[:1]), by_time.cumsum(axis=0)])
        return so_far[self.last + 1] - so_far[self.first]


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole > 1e-9)


class _LifeTable(NamedTuple):
    """Each array has a column for each stratum."""

    # By row: its sampling weight, and how many people it stands for at time 0.
    members: Array
    at_start: Array
    # By time: the weight at risk, the part of it that survives, and what a unit of it counts for.
    at_risk: Array
    surviving: Array
    each: Array


@dataclass(frozen=True)
class AtHorizon:
    """The weights under which the rows with a known outcome stand for everyone at time 0.

    A row's weight is its share of the product-limit estimate (Geskus, Biometrics 2011). Without
    delayed entry, that is the inverse probability of censoring weight (IPCW). If `leaving` varies,
    each stratum of it has its own estimate. `sampling` has any sampling weights.
    """

    outcome: Array
    horizon: float
    sampling: Array | None = None

    def had(self, cause: int) -> Array:
        return (self.outcome["cause"] == cause) & (self.outcome["time"] <= self.horizon)

    @property
    def at_risk(self) -> int:
        return int((self.is_known & (self.outcome["time"] >= self.horizon)).sum())

    @cached_property
    def censored(self) -> Array:
        """Which rows left before the horizon, with neither event."""
        return (self.outcome["cause"] == CENSORED) & (self.outcome["time"] < self.horizon)

    @property
    def is_known(self) -> Array:
        """Which rows were seen to have an event by the horizon, or to reach it without one."""
        return ~self.censored & (self.outcome["entry"] < self.horizon)

    @cached_property
    def risk_sets(self) -> RiskSets:
        return RiskSets(self.outcome, self.horizon)

    @cached_property
    def is_estimable(self) -> bool:
        """False if follow-up ends in censoring before the horizon."""
        times = self.outcome["time"][self.outcome["entry"] < self.horizon]
        return bool(len(times)) and times.max() > self.outcome["time"][self.censored].max(
            initial=-1
        )

    @cached_property
    def is_dependent(self) -> bool:
        """Whether the weights allow for censoring that depends on the answers."""
        return bool(self.is_estimable and self.censored.any() and np.ptp(self.outcome["leaving"]))

    @property
    def unadjusted(self) -> "AtHorizon":
        """The same rows, as if censoring did not depend on the answers."""
        outcome = self.outcome.copy()
        outcome["leaving"] = 1
        return replace(self, outcome=outcome)

    @cached_property
    def _sampling(self) -> Array:
        sampling = np.ones(len(self.outcome)) if self.sampling is None else self.sampling
        return sampling * self.risk_sets.is_ever_at_risk

    @cached_property
    def _strata(self) -> tuple[Array, Array]:
        """Each row's stratum, and a mask of the rows in strata that all left before the horizon."""
        leaving, rows = self.outcome["leaving"], len(self.outcome)
        if not self.is_dependent:
            return np.zeros(rows, dtype=int), np.zeros(rows, dtype=bool)
        # A stratum's estimate also needs rows that are at risk early on.
        early = (self.outcome["entry"] <= EARLY_SHARE * self.horizon).sum()
        count = min(max(2, self.censored.sum() // ROWS_PER_STRATUM), early // ROWS_PER_STRATUM)
        shares = np.linspace(0, 1, np.clip(count, 1, MOST_STRATA) + 1)[1:-1]
        own = np.searchsorted(np.unique(np.quantile(leaving, shares, method="lower")), leaving)
        reaching = np.bincount(own, self.is_known & (self.outcome["time"] >= self.horizon))
        joined, stratum, so_far = np.zeros(len(reaching), dtype=int), 0, 0.0
        # A stratum in which too few reach the horizon joins the next, whose rows leave more slowly.
        for place in reversed(range(len(reaching))):
            joined[place], so_far = stratum, so_far + reaching[place]
            if so_far >= FEWEST_REACHING and reaching[:place].sum() >= FEWEST_REACHING:
                stratum, so_far = stratum + 1, 0
        return joined[own], reaching[::-1].cumsum()[::-1][own] == 0

    @property
    def unfollowed(self) -> Array:
        """A mask of the rows of a group that has all left before the horizon."""
        return self._strata[1]

    @cached_property
    def _life_table(self) -> "_LifeTable":
        sets, strata = self.risk_sets, self._strata[0]
        members = np.eye(strata.max() + 1)[strata] * self._sampling[:, None]
        at_risk = sets.total(members)
        surviving = (at_risk - sets.ending(members * self.is_known[:, None])).clip(min=0)
        survival = np.cumprod(1 - _ratio(at_risk - surviving, at_risk), axis=0)
        survival = np.pad(survival, ((1, 0), (0, 0)), constant_values=1)
        # A late entrant also stands for those like them who had an event before they could enter.
        at_start = members / survival[sets.first].clip(min=SMALLEST_SURVIVAL)
        shares = _ratio(at_start.sum(axis=0), np.array(at_start.sum()))
        each = shares * _ratio(survival[:-1], at_risk)
        return _LifeTable(members, at_start, at_risk, surviving, each)

    @cached_property
    def weights(self) -> Array:
        """0 for a row whose outcome is unknown. The mean is 1, if the horizon is estimable."""
        each = self._life_table.each[self.risk_sets.last, self._strata[0]]
        return len(each) * self._sampling * self.is_known * each

    def staying_weights(self, time: float) -> Array:
        """What makes the rows at risk at a time like those of a cohort that nobody leaves."""
        is_at_risk = (self.outcome["entry"] < time) & (self.outcome["time"] >= time)
        if not (self.is_dependent and is_at_risk.any()):
            return np.ones(len(self.outcome))
        each = self._life_table.each[np.searchsorted(self.risk_sets.times, time), self._strata[0]]
        return np.where(each > 0, each / each[is_at_risk].mean(), 1)

    def corrected(self, statistic: Statistic) -> Statistic:
        """A weighted statistic, whose influences also allow for the weights being estimated.

        The Cox model that sorted the rows into strata is taken as known.
        """
        sets, table = self.risk_sets, self._life_table
        now = sets.ending((table.members > 0) * statistic.influence[:, None])
        later = now.sum(axis=0) - now.cumsum(axis=0)
        # A row adds to its stratum's share, and so takes from every stratum's.
        sizes = table.at_start.sum(axis=0)
        of_share = table.at_start * (_ratio(now.sum(axis=0), sizes) - now.sum() / sizes.sum())
        # Survival raises the weights of all later rows, and lowers what later entrants stand for.
        of_survival = later - sets.entering_later(of_share)
        raised = _ratio(of_survival, table.surviving)
        through_weights = sets.while_at_risk(raised - _ratio(now + of_survival, table.at_risk))
        through_weights -= self.is_known[:, None] * raised[sets.last]
        added = (table.members * through_weights + of_share).sum(axis=1)
        return replace(statistic, influence=statistic.influence + added)

    def incidence(self, cause: int = EVENT) -> Statistic:
        """The Aalen-Johansen estimate, which a weighted mean equals."""
        parts = self.weights * self.had(cause) / len(self.outcome)
        return self.corrected(Statistic(parts.sum(), parts, is_share=True))
