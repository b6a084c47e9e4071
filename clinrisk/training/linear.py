"""Solves the baseline exactly, so that it is never beaten for want of training."""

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


def solve_linear(
    layout: Layout, features: Features, rows: Rows, folds: Array, settings: Settings
) -> list[LinearNetwork]:
    """Fit member k without fold k, all at the ridge penalty that does best on those folds."""
    answers, target, outcome_type = rows.answers, rows.outcome, rows.outcome_type
    members = [LinearNetwork(layout, features, settings) for _ in range(settings.members)]
    design = np.ones((len(answers), features.columns + 1), dtype=np.float32)
    for start in range(0, len(answers), 10_000):
        chunk = torch.from_numpy(answers[start : start + 10_000])
        design[start : start + 10_000, :-1] = features.centred(chunk).numpy()

    def losses_and_errors(weights: Array) -> tuple[Array, Array]:
        linear = (design @ weights.astype(np.float32)).astype(np.float64)
        losses = outcome_type.negative_log_likelihood(linear, target)
        return losses, outcome_type.derivatives(linear, target)[0]

    def objective(weights: Array, used: Array, penalty: float) -> tuple[float, Array]:
        losses, errors = losses_and_errors(weights)
        penalized = np.r_[weights[:-1], 0.0]
        gradient = (errors * used).astype(np.float32) @ design + penalty * penalized
        return losses @ used + penalty * penalized @ penalized / 2, gradient

    # Precondition the problem with its initial Hessian, so that the solver needs few steps.
    sample = design[:: max(1, len(design) // 20_000)]
    if design.shape[1] <= MOST_COLUMNS_FOR_FULL_HESSIAN:
        curvature, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    else:
        curvature, axes = np.einsum("rc,rc->c", sample, sample), sparse.eye_array(design.shape[1])
    curvature = curvature.clip(min=0) * target.var() * len(design) / len(sample)

    def solve(start: Array, used: Array, penalty: float) -> Array:
        steps = (curvature + penalty) ** -0.5

        def rescaled(position: Array) -> tuple[float, Array]:
            value, gradient = objective(start + axes @ (position * steps), used, penalty)
            return value, gradient @ axes * steps

        solution = minimize(
            rescaled, 0 * start, jac=True, method="L-BFGS-B", options={"gtol": 0.02}
        )
        return start + axes @ (solution.x * steps)

    solutions = [np.zeros(design.shape[1]) for _ in members]
    best_loss, best, worse = np.inf, solutions, 0
    for penalty in PENALTIES:
        solutions = [solve(start, folds != fold, penalty) for fold, start in enumerate(solutions)]
        loss = sum(losses_and_errors(w)[0] @ (folds == fold) for fold, w in enumerate(solutions))
        if loss < best_loss:
            best_loss, best, worse = loss, solutions, 0
        elif (worse := worse + 1) == 2:
            break
    with torch.no_grad():
        for member, weights in zip(members, best, strict=True):
            member.head.weight[0] = torch.from_numpy(weights[:-1])
            member.head.bias[0] = weights[-1]
    return members
