"""Cox's partial likelihood, with Efron's rule for ties, delayed entry and weights."""

from typing import NamedTuple

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.outcomes.censoring import RiskSets


class _Terms(NamedTuple):
    """The likelihood has a term for each event. All but `ratios` and `events` go by those terms."""

    # By row: the weighted hazard ratio, and the weight if the row has the event.
    ratios: Array
    events: Array
    # The index of each term's time, and the mean weight of the events that are tied then.
    times: Array
    weights: Array
    # Of d tied events, the k-th finds k / d of each of them already gone from the risk set.
    gone: Array
    at_risk: Array


class PartialLikelihood:
    """`events` masks the rows that end in the event. Any other ending counts as censoring.

    Weighted ties are treated as in R's survival package (Therneau and Grambsch, 2000).
    """

    has_intercept = False

    def __init__(self, sets: RiskSets, events: Array, weights: Array | float = 1.0) -> None:
        self.sets, self.events, self.weights = sets, events, weights * sets.is_ever_at_risk
        self.curvature = float(np.mean(self.weights * events))

    def _terms(self, linear: Array, used: Array) -> _Terms:
        sets, weights = self.sets, self.weights * used
        ratios, events = np.exp(linear) * weights, weights * self.events
        tied = sets.ending(events > 0).astype(int)
        times = np.repeat(np.arange(len(tied)), tied)
        gone = (np.arange(len(times)) - (tied.cumsum() - tied)[times]) / tied[times]
        at_risk = sets.total(ratios)[times] - gone * sets.ending(ratios * self.events)[times]
        mean_weights = sets.ending(events)[times] / tied[times]
        return _Terms(ratios, events, times, mean_weights, gone, at_risk.clip(min=1e-300))

    def _over_terms(self, terms: _Terms, by_term: Array) -> Array:
        """For each row, the sum over the terms, each by how far the row is in its risk set."""
        sums = np.zeros((2, len(self.sets.times), *by_term.shape[1:]))
        np.add.at(sums[0], terms.times, by_term)
        np.add.at(sums[1], terms.times, (by_term.T * terms.gone).T)
        return self.sets.while_at_risk(sums[0]) - (sums[1][self.sets.last].T * self.events).T

    def __call__(self, linear: Array, used: Array) -> tuple[float, Array]:
        """The negative log-likelihood of the `used` rows, and its gradient by `linear`."""
        linear = _shifted(linear)
        terms = self._terms(linear, used)
        loss = terms.weights @ np.log(terms.at_risk) - terms.events @ linear
        hazards = self._over_terms(terms, terms.weights / terms.at_risk)
        return float(loss), terms.ratios * hazards - terms.events

    def derivatives(self, design: Array, coefficients: Array) -> tuple[float, Array, Array]:
        """The loss, each row's gradient (minus its score residual), and the Hessian."""
        sets, linear, everyone = self.sets, _shifted(design @ coefficients), np.ones(len(design))
        (loss, residuals), terms = self(linear, everyone), self._terms(linear, everyone)
        weighted = design * terms.ratios[:, None]
        of_events = sets.ending(weighted * self.events[:, None])[terms.times]
        means = sets.total(weighted)[terms.times] - terms.gone[:, None] * of_events
        means /= terms.at_risk[:, None]
        tied_means = np.zeros((len(sets.times), design.shape[1]))
        np.add.at(tied_means, terms.times, means / np.bincount(terms.times)[terms.times, None])
        expected = self._over_terms(terms, means * (terms.weights / terms.at_risk)[:, None])
        gradients = design * residuals[:, None] + tied_means[sets.last] * terms.events[:, None]
        gradients -= expected * terms.ratios[:, None]
        hessian = design.T * (residuals + terms.events) @ design - means.T * terms.weights @ means
        return loss, gradients, hessian


def _shifted(linear: Array) -> Array:
    return (linear - linear.max()).clip(min=-300)
