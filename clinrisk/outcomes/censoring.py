"""Times with right censoring and delayed entry, seen from one horizon.

An outcome is an array of records. A row is at risk after its `entry`, until its `time`, when it
ends by its `cause`. `leaving` is its hazard of being censored, relative to other rows. Where an
event and a censoring share a time, the event is taken to come first.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from clinrisk.base.arrays import Array
from clinrisk.outcomes.influence import Statistic

CENSORED, EVENT, COMPETING = 0, 1, 2
# No row's chance of staying counts as this many times below the average row's. Otherwise a few
# rows of a group that nearly all left would decide every figure.
MOST_EXTRA_WEIGHT = 50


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
        if by_row.ndim == 1:
            return np.bincount(places, by_row, len(self.times) + 1)
        shape, rows = (len(self.times) + 1, len(places)), np.arange(len(places))
        return sparse.csr_array((np.ones(len(places)), (places, rows)), shape) @ by_row

    def ending(self, by_row: Array) -> Array:
        """For each time, the sum over the rows that end then."""
        return self._summed(self.last, by_row)[:-1]

    def total(self, by_row: Array) -> Array:
        """For each time, the sum over the rows at risk."""
        changes = self.ending(by_row)
        if self.first.any():
            changes = changes - self._summed(self.first, by_row)[1:]
        return changes[::-1].cumsum(axis=0)[::-1]

    def while_at_risk(self, by_time: Array) -> Array:
        """For each row, the sum over the times at which it is at risk."""
        so_far = np.concatenate([np.zeros_like(by_time[:1]), by_time.cumsum(axis=0)])
        return so_far[self.last + 1] - so_far[self.first]


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 1e-9)


@dataclass(frozen=True)
class AtHorizon:
    """The weights under which the rows with a known outcome stand for everyone at time 0.

    A row's weight is its share of the product-limit estimate (Geskus, Biometrics 2011). Without
    delayed entry, that is the inverse probability of censoring weight (IPCW). If `leaving` varies,
    each row first gets the IPCW of a Cox model of censoring. `sampling` has any sampling weights.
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
    def _censoring(self) -> tuple[Array, Array, Array]:
        """At each time: the baseline hazard of censoring, the average hazard, and their base."""
        sets, leaving = self.risk_sets, self.outcome["leaving"]
        staying, exposed = (
            sets.total(weights) - sets.ending(weights * self.is_known)
            for weights in (self._sampling, self._sampling * leaving)
        )
        share = _ratio(sets.ending(self._sampling * self.censored), staying)
        average = -np.log1p(-share.clip(max=1 - 1e-6))
        return _ratio(average * staying, exposed), average, exposed

    def _inverse_staying(self, until: Array | int) -> Array:
        """1 over each row's chance of not being censored before the time with this index."""
        baseline, average = (np.r_[0, hazard.cumsum()] for hazard in self._censoring[:2])
        own = self.outcome["leaving"] * (baseline[until] - baseline[self.risk_sets.first]).clip(0)
        return np.exp(np.minimum(own, average[until] + np.log(MOST_EXTRA_WEIGHT)))

    @property
    def chance_of_staying(self) -> Array:
        """Each row's chance of not being censored before the horizon, if nothing else ends it."""
        return 1 / self._inverse_staying(len(self.risk_sets.times) - 1)

    def staying_weights(self, time: float) -> Array:
        """The IPCW at a time, with a mean of 1 among the rows that are then at risk."""
        is_at_risk = self.outcome["time"] >= time
        if not (self.is_dependent and is_at_risk.any()):
            return np.ones(len(self.outcome))
        weights = self._inverse_staying(np.searchsorted(self.risk_sets.times, time).item())
        return weights / weights[is_at_risk].mean()

    @cached_property
    def _life_table(self) -> tuple[Array, Array, Array]:
        """What each row counts for, and at each time how much is at risk and how much survives."""
        sets, counts = self.risk_sets, self._sampling
        if self.is_dependent:
            counts = counts * self.is_known * self._inverse_staying(sets.last)
        at_risk = sets.total(counts)
        return counts, at_risk, (at_risk - sets.ending(counts * self.is_known)).clip(min=0)

    @cached_property
    def weights(self) -> Array:
        """0 for a row whose outcome is unknown. The mean is 1, if the horizon is estimable."""
        counts, at_risk, surviving = self._life_table
        survival = np.cumprod(1 - _ratio(at_risk - surviving, at_risk))
        each = _ratio(np.r_[1.0, survival[:-1]], at_risk)[self.risk_sets.last]
        return len(counts) * counts * self.is_known * each

    def corrected(self, statistic: Statistic) -> Statistic:
        """A weighted statistic, whose influences also allow for the weights being estimated."""
        sets, (counts, at_risk, surviving) = self.risk_sets, self._life_table
        now = sets.ending(statistic.influence)
        later = now.sum() - now.cumsum()
        # A row at risk dilutes the weights at that time, and by surviving raises all later weights.
        raised = _ratio(later, surviving)
        through_weights = sets.while_at_risk(raised - _ratio(now + later, at_risk))
        influence = statistic.influence + counts * (
            through_weights - self.is_known * raised[sets.last]
        )
        if self.is_dependent:
            influence = influence + self._through_baseline(influence)
        return replace(statistic, influence=influence)

    def _through_baseline(self, influence: Array) -> Array:
        """Each row's influence by way of the baseline hazard of censoring.

        Leaving out the influence by way of the Cox coefficients widens an interval slightly.
        """
        sets, leaving = self.risk_sets, self.outcome["leaving"]
        baseline, _, exposed = self._censoring
        jump = _ratio(sets.total(influence * leaving) - sets.ending(influence * leaving), exposed)
        expected = (
            sets.while_at_risk(jump * baseline) - self.is_known * (jump * baseline)[sets.last]
        )
        return self._sampling * (self.censored * jump[sets.last] - leaving * expected)

    def incidence(self, cause: int = EVENT) -> Statistic:
        """The Aalen-Johansen estimate, which a weighted mean equals."""
        parts = self.weights * self.had(cause) / len(self.outcome)
        return self.corrected(Statistic(parts.sum(), parts, is_share=True))
