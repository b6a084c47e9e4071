"""Statistics with each row's influence on them, from which their intervals follow.

A row's influence is the statistic's derivative with respect to that row's weight. Summed by
patient, influences give standard errors that allow for repeated patients; subtracted, they
give the standard error of a paired difference. For AUROC this is DeLong's method.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from clinrisk.base.arrays import Array
from clinrisk.spec.card import Estimate

Z_95 = 1.959964


@dataclass(frozen=True)
class Statistic:
    value: float
    influence: Array
    is_share: bool = False

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value - other.value, self.influence - other.influence)

    def estimate(self, patients: Array | None = None) -> Estimate:
        sums = self.influence if patients is None else np.bincount(patients, self.influence)
        margin = Z_95 * np.sqrt(sums @ sums)
        if self.is_share and 0 < self.value < 1:
            # On the log-odds scale the interval can't leave 0 to 1.
            margin /= self.value * (1 - self.value)
            low, high = expit(logit(self.value) + np.array([-margin, margin]))
        else:
            low, high = self.value - margin, self.value + margin
        return Estimate(value=self.value, low=low, high=high)


def mean(values: Array, weights: Array | None = None, *, is_share: bool = False) -> Statistic:
    weights = np.ones(len(values)) if weights is None else weights
    value = (weights * values).sum() / weights.sum()
    return Statistic(value, weights * (values - value) / weights.sum(), is_share)


def _tallies(outcome: Array, risk: Array, weights: Array | float) -> tuple[Array, Array, Array]:
    """Each row's rank among the distinct risks, and the events and non-events at each rank."""
    rank = np.unique(risk, return_inverse=True)[1]
    return rank, np.bincount(rank, weights * outcome), np.bincount(rank, weights * (1 - outcome))


def auroc(outcome: Array, risk: Array, weights: Array | float = 1.0) -> Statistic:
    rank, events, others = _tallies(outcome, risk, weights)
    others_below = (others.cumsum() - others / 2) / others.sum()
    events_above = 1 - (events.cumsum() - events / 2) / events.sum()
    value = events @ others_below / events.sum()
    influence = np.where(
        outcome == 1,
        (others_below[rank] - value) / events.sum(),
        (events_above[rank] - value) / others.sum(),
    )
    return Statistic(value, weights * influence, is_share=True)


def average_precision(outcome: Array, risk: Array, weights: Array | float = 1.0) -> Statistic:
    rank, events, others = _tallies(outcome, risk, weights)
    # The highest risks may all belong to rows of no weight.
    flagged = (events + others)[::-1].cumsum()[::-1].clip(min=1e-12)
    precision = events[::-1].cumsum()[::-1] / flagged
    value = events @ precision / events.sum()
    gain, loss = (events / flagged).cumsum(), (events * precision / flagged).cumsum()
    influence = outcome * (precision[rank] - value + gain[rank]) - loss[rank]
    return Statistic(value, weights * influence / events.sum(), is_share=True)
