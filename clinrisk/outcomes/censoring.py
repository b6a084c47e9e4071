"""Right-censored times, seen from one horizon.

An outcome is an array of records with a `time` and a `cause`. Where an event and a censoring share
a time, the event is taken to come first.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.outcomes.influence import Statistic

CENSORED, EVENT, COMPETING = 0, 1, 2


def timed_outcome(times: Array, causes: Array) -> Array:
    outcome = np.empty(len(times), dtype=[("time", np.float64), ("cause", np.float64)])
    outcome["time"], outcome["cause"] = times, causes
    return outcome


def cumulative_incidence(outcome: Array, times: Array) -> Array:
    """The Aalen-Johansen estimate, of shape (2, times): the event's, then the competing one's."""
    weights = AtHorizon(outcome, float(np.max(times))).weights
    order = np.argsort(outcome["time"])
    causes = outcome["cause"][order] == np.array([[EVENT], [COMPETING]])
    totals = np.pad((causes * weights[order]).cumsum(axis=1), ((0, 0), (1, 0)))
    return totals[:, np.searchsorted(outcome["time"][order], times, side="right")] / len(outcome)


@dataclass(frozen=True)
class AtHorizon:
    """Inverse probability of censoring weights (IPCW), from the reverse Kaplan-Meier estimate."""

    outcome: Array
    horizon: float

    def had(self, cause: int) -> Array:
        return (self.outcome["cause"] == cause) & (self.outcome["time"] <= self.horizon)

    @property
    def at_risk(self) -> int:
        return int((self.outcome["time"] >= self.horizon).sum())

    @cached_property
    def censored(self) -> Array:
        """Which rows left before the horizon, with neither event."""
        return (self.outcome["cause"] == CENSORED) & (self.outcome["time"] < self.horizon)

    @cached_property
    def _life_table(self) -> tuple[Array, Array, Array]:
        """Each row's rank among the distinct times, and how many rows leave and stay at each."""
        rank = np.unique(self.outcome["time"].clip(max=self.horizon), return_inverse=True)[1]
        going_on = len(rank) - np.bincount(rank).cumsum()
        return rank, np.bincount(rank, self.censored), going_on

    @cached_property
    def weights(self) -> Array:
        """0 for a censored row, and otherwise 1 over the chance of being followed that long."""
        rank, leaving, going_on = self._life_table
        followed = np.cumprod(going_on / (going_on + leaving).clip(min=1))
        return ~self.censored / np.r_[1.0, followed[:-1]][rank]

    @property
    def is_estimable(self) -> bool:
        """False if follow-up ends in censoring before the horizon."""
        return bool(np.isclose(self.weights.sum(), len(self.outcome)))

    def corrected(self, statistic: Statistic) -> Statistic:
        """A weighted statistic, whose influences also allow for the weights being estimated."""
        rank, leaving, going_on = self._life_table
        later = statistic.influence.sum() - np.bincount(rank, statistic.influence).cumsum()
        jump = later / going_on.clip(min=1)
        expected = jump * leaving / (going_on + leaving).clip(min=1)
        # The martingale of censoring: a row's own leaving, less what was expected while it stayed.
        before = (expected.cumsum() - expected)[rank]
        through_weights = self.censored * (jump - expected)[rank] - before
        return replace(statistic, influence=statistic.influence + through_weights)

    def incidence(self, cause: int = EVENT) -> Statistic:
        """The Aalen-Johansen estimate, which a weighted mean equals."""
        parts = self.weights * self.had(cause) / len(self.outcome)
        incidence = self.corrected(Statistic(parts.sum(), parts, is_share=True))
        return replace(
            incidence, influence=incidence.influence - incidence.value / len(self.outcome)
        )
