"""From a network's score to a risk that means what it says, however much is left blank."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from clinrisk.data.layout import Array
from clinrisk.record import Record

KNOTS = np.array([0.0, 0.02, 0.1, 0.25, 0.5, 0.75, 1.0])
SMALLEST_SLOPE = 0.01
COVERAGE = 0.9
# Penalties, in units of log-likelihood: with few rows the map stays smooth and near the identity.
ROUGHNESS = 30.0
DISTANCE = 0.5


class Distortion(Record):
    """How training bent the score away from the true log-odds, or rescaled a numeric outcome."""

    alpha: float = 0.5
    gamma: float = 0.0
    shift: float = 0.0
    scale: float = 1.0

    def undo(self, scores: Array) -> Array:
        """The true log-odds at which each score minimizes the focal loss."""
        if self.gamma:

            def side(z: Array) -> Array:
                return np.logaddexp(z, np.log(self.gamma * np.logaddexp(0, z)))

            scores = scores.clip(-30, 30)
            scores = (self.gamma - 1) * scores + side(scores) - side(-scores)
        return (scores - logit(self.alpha)) * self.scale + self.shift

    def apply(self, log_odds: float) -> float:
        grid = np.linspace(-20, 20, 4001)
        return float(np.interp(log_odds, self.undo(grid), grid))


class Calibration(Record):
    """`base + shift(m) + slope(m) * (score - empty)`, where m is the share that is answered.

    The share counts each item by its weight. The shift is 0 at m = 0, so an empty form gives
    `base`, the population's log-odds or mean. The slope is positive, so among forms with the
    same items answered the network's order is kept.
    """

    base: float
    empty: float
    weights: tuple[float, ...]
    shifts: tuple[float, ...] = (0.0,) * len(KNOTS)
    slopes: tuple[float, ...] = (1.0,) * len(KNOTS)
    # For a score: half the width of its prediction interval, at each knot.
    margins: tuple[float, ...] = ()

    def answered(self, answers: Array) -> Array:
        share = np.zeros(len(answers))
        for index, weight in enumerate(self.weights):
            share += weight * ~np.isnan(answers[:, index])
        return share

    def apply(self, scores: Array, answered: Array) -> Array:
        shift, slope = (np.interp(answered, KNOTS, part) for part in (self.shifts, self.slopes))
        return self.base + shift + slope * (scores - self.empty) * (answered > 0)

    def fitted(
        self,
        scores: Array,
        answered: Array,
        outcome: Array,
        *,
        weights: Array,
        spread: float | None,
    ) -> Self:
        """Fit the shifts and slopes to held-out scores, each counting for its weight in rows.

        `spread` is a numeric outcome's standard deviation, and None for a binary outcome.
        """
        binary, spread = spread is None, spread or 1.0
        hats = np.column_stack([np.interp(answered, KNOTS, one) for one in np.eye(len(KNOTS))])
        centred = (scores - self.empty) / spread
        design = np.hstack([hats[:, 1:], hats * centred[:, None]])
        count = len(KNOTS) - 1
        identity = np.r_[np.zeros(count), np.ones(count + 1)]
        steps = np.diff(np.eye(2 * count + 1), axis=0)
        steps[count - 1] = 0
        penalty = ROUGHNESS * steps.T @ steps + DISTANCE * np.eye(len(identity))

        def objective(parameters: Array) -> tuple[float, Array]:
            linear = design @ parameters
            if binary:
                linear += self.base
                losses, errors = np.logaddexp(0, linear) - outcome * linear, expit(linear) - outcome
            else:
                errors = linear - (outcome - self.base) / spread
                losses = errors**2 / 2
            pull = penalty @ (parameters - identity)
            value = weights @ losses + (parameters - identity) @ pull / 2
            return value, design.T @ (weights * errors) + pull

        bounds = [(None, None)] * count + [(SMALLEST_SLOPE, None)] * (count + 1)
        best = minimize(objective, identity, jac=True, method="L-BFGS-B", bounds=bounds).x
        return self.changed(shifts=(0.0, *best[:count] * spread), slopes=tuple(best[count:]))


def item_weights(answers: Array, outcome: Array) -> tuple[float, ...]:
    """How much of the outcome's variance each item explains alone, as shares that sum to 1.

    Knowing the age is most of the way to a full form; knowing one vaccination is not.
    """
    explained = np.zeros(answers.shape[1])
    for index, column in enumerate(answers.T):
        known = ~np.isnan(column)
        if known.any():
            values, residuals = column[known], outcome[known] - outcome[known].mean()
            edges = np.unique(values)
            if len(edges) > 20:
                edges = np.unique(np.quantile(values, np.linspace(0, 1, 10, endpoint=False)))
            bins = np.searchsorted(edges, values, side="right")
            between = np.bincount(bins, residuals) ** 2 / np.bincount(bins).clip(min=1)
            explained[index] = max(0.0, between.sum() - (len(edges) - 1) * residuals.var())
    shares = explained / explained.sum() if explained.any() else 1 / len(explained)
    return tuple(0.9 * shares + np.full(len(explained), 0.1 / len(explained)))
