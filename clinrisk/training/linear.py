"""Solves the linear baseline exactly, so that no model beats it only because it is undertrained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import minimize

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Layout
from clinrisk.models.features import Features
from clinrisk.models.networks.linear import LinearNetwork
from clinrisk.spec.settings import Settings

MOST_COLUMNS_FOR_FULL_HESSIAN = 1_000
PENALTIES = np.logspace(4, -0.5, 10)


class LinearLikelihood(Protocol):
    """The negative log-likelihood of one output of a linear model."""

    has_intercept: bool
    # A typical row's second derivative.
    curvature: float

    def __call__(self, linear: Array, used: Array) -> tuple[float, Array]:
        """The sum over the `used` rows, and its gradient by each row's linear predictor."""

    def derivatives(self, design: Array, coefficients: Array) -> tuple[float, Array, Array]:
        """The sum, each row's gradient by the coefficients, and the Hessian."""


class GeneralizedLinear:
    """Logistic or least-squares regression, by the likelihood of the rows' type of outcome."""

    has_intercept = True

    def __init__(self, rows: Rows) -> None:
        self.outcome_type, self.outcome = rows.outcome_type, rows.outcome
        self.weights = rows.fitting_weights
        self.curvature = float(np.mean(self.weights * (rows.outcome - rows.mean) ** 2))

    def __call__(self, linear: Array, used: Array) -> tuple[float, Array]:
        weights, outcome_type = self.weights * used, self.outcome_type
        loss = float(outcome_type.negative_log_likelihood(linear, self.outcome) @ weights)
        return loss, outcome_type.derivatives(linear, self.outcome)[0] * weights

    def derivatives(self, design: Array, coefficients: Array) -> tuple[float, Array, Array]:
        linear = design @ coefficients
        loss, gradient = self(linear, np.ones(len(linear)))
        curvature = self.weights * self.outcome_type.derivatives(linear, self.outcome)[1]
        return loss, design * gradient[:, None], design.T * curvature @ design


def standardized(rows: Rows, like: Rows | None = None) -> Rows:
    """With a numeric outcome as z-scores, by its own mean and deviation or by those of `like`."""
    shift, scale = rows.outcome_type.standardization((like or rows).outcome)
    return replace(rows, outcome=(rows.outcome - shift) / scale)


def solve_linear(
    layout: Layout,
    features: Features,
    answers: Array,
    likelihoods: Sequence[LinearLikelihood],
    folds: Array,
    settings: Settings,
) -> list[LinearNetwork]:
    """Fit member k without fold k, with an output for each likelihood."""
    members = [LinearNetwork(layout, features, settings) for _ in range(settings.members)]
    design = np.ones((len(answers), features.columns + 1), dtype=np.float32)
    for start in range(0, len(answers), 10_000):
        chunk = torch.from_numpy(answers[start : start + 10_000])
        design[start : start + 10_000, :-1] = features.centred(chunk).numpy()
    for output, likelihood in enumerate(likelihoods):
        solutions = _ridge_path(design, likelihood, folds, len(members))
        with torch.no_grad():
            for member, weights in zip(members, solutions, strict=True):
                member.head.weight[output] = torch.from_numpy(weights[:-1])
                member.head.bias[output] = weights[-1]
    return members


def _ridge_path(
    design: Array, likelihood: LinearLikelihood, folds: Array, members: int
) -> list[Array]:
    """Each member's weights, all at the ridge penalty that does best on their held-out folds."""

    def loss_at(weights: Array, used: Array) -> tuple[float, Array]:
        return likelihood((design @ weights.astype(np.float32)).astype(np.float64), used)

    def objective(weights: Array, used: Array, penalty: float) -> tuple[float, Array]:
        loss, errors = loss_at(weights, used)
        penalized = np.r_[weights[:-1], 0.0]
        gradient = errors.astype(np.float32) @ design + penalty * penalized
        return loss + penalty * penalized @ penalized / 2, gradient

    # Precondition the problem with its initial Hessian, so that the solver needs few steps.
    sample = design[:: max(1, len(design) // 20_000)]
    if design.shape[1] <= MOST_COLUMNS_FOR_FULL_HESSIAN:
        curvature, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    else:
        curvature, axes = np.einsum("rc,rc->c", sample, sample), sparse.eye_array(design.shape[1])
    curvature = curvature.clip(min=0) * likelihood.curvature * len(design) / len(sample)

    def solve(start: Array, used: Array, penalty: float) -> Array:
        steps = (curvature + penalty) ** -0.5

        def rescaled(position: Array) -> tuple[float, Array]:
            value, gradient = objective(start + axes @ (position * steps), used, penalty)
            return value, gradient @ axes * steps

        solution = minimize(
            rescaled, 0 * start, jac=True, method="L-BFGS-B", options={"gtol": 0.02}
        )
        return start + axes @ (solution.x * steps)

    solutions = [np.zeros(design.shape[1]) for _ in range(members)]
    best_loss, best, worse = np.inf, solutions, 0
    for penalty in PENALTIES:
        solutions = [solve(start, folds != fold, penalty) for fold, start in enumerate(solutions)]
        loss = sum(loss_at(w, folds == fold)[0] for fold, w in enumerate(solutions))
        if loss < best_loss:
            best_loss, best, worse = loss, solutions, 0
        elif (worse := worse + 1) == 2:
            break
    return best
