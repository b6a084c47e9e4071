"""From a network's output to a calibrated result, however much of the form is left blank."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.base.record import Record
from clinrisk.outcomes.base import OutcomeType

KNOTS = np.array([0.0, 0.02, 0.1, 0.25, 0.5, 0.75, 1.0])
SHIFTS = len(KNOTS) - 1
# The shifts and slopes that leave a score as it is.
IDENTITY = np.r_[np.zeros(SHIFTS), np.ones(len(KNOTS))]
MOST_STEPS = 60
SMALLEST_STEP = 1e-3
SMALLEST_SLOPE = 0.01
COVERAGE = 0.9
# Penalties, in units of log-likelihood: with few rows the map stays smooth and near the identity.
ROUGHNESS_PENALTY = 30.0
RIDGE_PENALTY = 0.5


class ScoreDistortion(Record):
    """The known bias that the loss and resampling leave in log-odds, or an outcome's scaling."""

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

    def apply(self, log_odds: float | Array) -> Any:
        grid = np.linspace(-20, 20, 4001)
        return np.interp(log_odds, self.undo(grid), grid)


class ByShareAnswered(Record):
    """What depends on how much of a form is answered, with each item counted by its weight."""

    weights: tuple[float, ...]
    # For a numeric outcome: half the width of its prediction interval, at each knot.
    margins: tuple[float, ...] = ()

    def answered(self, answers: Array) -> Array:
        """The weighted share of the items that each row answers."""
        share = np.zeros(len(answers))
        for index, weight in enumerate(self.weights):
            share += weight * ~np.isnan(answers[:, index])
        return share


class Calibration(ByShareAnswered):
    """`base + shift(m) + slope(m) * (score - empty)`, where m is the share that is answered.

    The share counts each item by its weight. The shift is 0 at m = 0, so an empty form gives
    `base`, the population's log-odds or mean. The slope is positive, so among forms with the
    same items answered the network's order is kept.
    """

    base: float
    empty: float
    shifts: tuple[float, ...] = (0.0,) * len(KNOTS)
    slopes: tuple[float, ...] = (1.0,) * len(KNOTS)

    def apply(self, scores: Array, answered: Array) -> Array:
        shift, slope = (np.interp(answered, KNOTS, part) for part in (self.shifts, self.slopes))
        return self.base + shift + slope * (scores - self.empty) * (answered > 0)

    def reset(self, weights: Sequence[float]) -> Self:
        """The calibration without fitted shifts, slopes and margins, and with these weights."""
        return type(self)(base=self.base, empty=self.empty, weights=tuple(weights))

    def fitted_to(
        self, samples: Sequence["CalibrationSample"], outcome_type: OutcomeType, scale: float
    ) -> "Calibration":
        def objective(trial: Calibration) -> Array:
            return np.sum([s.loss_and_derivatives(trial, outcome_type, scale) for s in samples], 0)

        return self.fitted(objective, scale)

    def fitted(self, objective: Callable[["Calibration"], Array], scale: float) -> "Calibration":
        """Fit the shifts and slopes by penalized maximum likelihood.

        `objective` is `CalibrationSample.loss_and_derivatives`, or a sum of them. `scale` is the
        standard deviation that a numeric outcome was divided by, and otherwise 1.
        """

        def at(parameters: Array) -> Calibration:
            shifts = (0.0, *parameters[:SHIFTS] * scale)
            return self.changed(shifts=shifts, slopes=tuple(parameters[SHIFTS:]))

        return at(penalized_newton(lambda p: objective(at(p)), IDENTITY, roughness_penalty()))


def hat_basis(values: Array, knots: Array) -> Array:
    """The linear B-splines at the knots, of shape (values, knots)."""
    return np.column_stack([np.interp(values, knots, one) for one in np.eye(len(knots))])


def design_matrix(by_share: Array, answered: Array, centred: Array) -> Array:
    """A column for each shift and then each slope. `by_share` is the hat basis of `answered`."""
    return np.hstack([by_share[:, 1:], by_share * (centred * (answered > 0))[:, None]])


def packed_sums(loss: float, gradient: Array, hessian: Array) -> Array:
    """One matrix, with the loss at [0, 0], the gradient in the rest of row 0 and the Hessian below.

    Several samples' matrices can be added, so a federation's patients need not be in one place.
    """
    return np.block([[loss, gradient], [np.zeros((len(gradient), 1)), hessian]])


def roughness_penalty() -> Array:
    steps = np.diff(np.eye(len(IDENTITY)), axis=0)
    steps[SHIFTS - 1] = 0
    return ROUGHNESS_PENALTY * steps.T @ steps + RIDGE_PENALTY * np.eye(len(IDENTITY))


def penalized_newton(objective: Callable[[Array], Array], identity: Array, penalty: Array) -> Array:
    """Minimize a loss plus a quadratic penalty around `identity`, keeping the slopes positive."""
    # Slow to import, and only training needs it.
    from scipy.optimize import lsq_linear

    lowest = np.where(identity, SMALLEST_SLOPE, -np.inf)
    best, least, step = identity, np.inf, 0 * identity
    for _ in range(MOST_STEPS):
        sums, offset = objective(best + step), best + step - identity
        value = sums[0, 0] + offset @ penalty @ offset / 2
        if value > least:
            step = step / 2
        else:
            best, least = best + step, value
            cholesky = np.linalg.cholesky(sums[1:, 1:] + penalty)
            target = np.linalg.solve(cholesky, -sums[0, 1:] - penalty @ offset)
            step = lsq_linear(cholesky.T, target, (lowest - best, np.inf), method="bvls").x
        if np.abs(step).max() < SMALLEST_STEP:
            break
    return np.maximum(best + step, lowest)


@dataclass(frozen=True)
class CalibrationSample:
    """Each held-out form's uncalibrated score, share answered, target and weight."""

    scores: Array
    answered: Array
    outcome: Array
    weights: Array

    @classmethod
    def joined(cls, samples: Sequence[Self]) -> Self:
        fields = zip(*(vars(sample).values() for sample in samples), strict=True)
        return cls(*map(np.concatenate, fields))

    def loss_and_derivatives(
        self, calibration: Calibration, outcome_type: OutcomeType, scale: float
    ) -> Array:
        """The negative log-likelihood and its derivatives, in the layout of `packed_sums`."""
        centred = (self.scores - calibration.empty) / scale
        design = design_matrix(hat_basis(self.answered, KNOTS), self.answered, centred)
        linear = calibration.apply(self.scores, self.answered) / scale
        outcome = self.outcome / scale
        gradient, curvature = outcome_type.derivatives(linear, outcome)
        return packed_sums(
            float(self.weights @ outcome_type.negative_log_likelihood(linear, outcome)),
            (self.weights * gradient) @ design,
            design.T * (self.weights * curvature) @ design,
        )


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
