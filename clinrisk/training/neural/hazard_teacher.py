"""A forecast's additive start and teacher: an additive model for each cause and term of time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.models.hazards import TimeGrid, hazard_derivatives
from clinrisk.training.neural.additive import (
    SMALLEST_CURVATURE,
    Additive,
    fit_additive,
    row_weights,
)
from clinrisk.training.neural.teacher import fit_teacher

# Added to each interval's count of events, so that an interval with none has a finite baseline.
PRIOR_EVENTS = 0.1


def marginal_logits(counts: Array, weights: Array) -> Array:
    """Everyone's logits taken together, of shape (causes, intervals)."""
    successes, failures = np.einsum("r,r...->...", weights, counts) + PRIOR_EVENTS
    return logit(successes / (successes + failures))


class _CauseLikelihood:
    """One cause's likelihood of a level for each row, with the baseline profiled out."""

    def __init__(self, counts: Array, baseline: Array, weights: Array) -> None:
        self.successes, self.failures = counts.swapaxes(0, 1) * weights[:, None].astype(np.float32)
        self.baseline = baseline.astype(np.float32)
        # What the terms that change with time add to each row's logits.
        self.over_time = np.zeros_like(self.successes)

    def by_interval(self, level: Array) -> tuple[Array, Array]:
        logits = self.baseline + self.over_time + level[:, None].astype(np.float32)
        return hazard_derivatives(logits, self.successes, self.failures)

    def __call__(self, level: Array) -> tuple[Array, Array]:
        """Each row's error and precision, after one Newton step on the baseline."""
        gradient, curvature = self.by_interval(level)
        step = (PRIOR_EVENTS - gradient.sum(axis=0)) / (curvature.sum(axis=0) + PRIOR_EVENTS)
        step = step.clip(-1, 1)
        self.baseline = self.baseline + step
        errors = -(gradient.sum(axis=1) + curvature @ step).astype(np.float64)
        return errors, curvature.sum(axis=1, dtype=np.float64).clip(min=SMALLEST_CURVATURE)


@dataclass(frozen=True)
class AdditiveCause:
    """One cause's additive models. `terms` are its level, and any trend and curvature over time."""

    terms: list[Additive]
    # Shapes (terms, intervals) and (intervals,).
    basis: Array
    baseline: Array
    likelihood: _CauseLikelihood

    def teacher(self, rows: Rows, seed: int) -> Callable[[Array], Array]:
        """Add trees to the level. The teacher maps answers to logits of shape (rows, intervals)."""
        level = fit_teacher(self.terms[0], rows, seed, self.likelihood)
        # Fitting the trees has moved the likelihood's baseline.
        baseline = self.likelihood.baseline

        def logits(answers: Array) -> Array:
            by_term = [level.predict(answers), *(term.predict(answers) for term in self.terms[1:])]
            return baseline + np.column_stack(by_term) @ self.basis

        return logits


def fit_causes(encoder: Encoder, grid: TimeGrid, rows: Rows, terms: int) -> list[AdditiveCause]:
    counts, weights = grid.counts(rows.outcome, len(grid.offsets)), row_weights(rows)
    basis, causes = grid.basis(terms), []
    for cause, baseline in enumerate(marginal_logits(counts, rows.fitting_weights)):
        likelihood = _CauseLikelihood(counts[:, :, cause], baseline, weights)
        level = fit_additive(encoder, rows, likelihood)
        # The changes with time are small, so a quadratic approximation of the likelihood serves.
        gradient, curvature = likelihood.by_interval(level.predict(rows.answers))
        models = [level]
        for shape in basis[1:]:
            errors, precisions = -gradient @ shape, curvature @ shape**2 + SMALLEST_CURVATURE
            models.append(fit_additive(encoder, rows, _Quadratic(errors, precisions)))
            added = np.outer(models[-1].predict(rows.answers), shape)
            gradient = gradient + curvature * added
            likelihood.over_time += added
        if terms > 1:
            # Patients who are seen only early or only late would otherwise bias the level.
            models[0] = fit_additive(encoder, rows, likelihood)
        causes.append(AdditiveCause(models, basis, likelihood.baseline, likelihood))
    return causes


@dataclass(frozen=True)
class _Quadratic:
    errors: Array
    precisions: Array

    def __call__(self, linear: Array) -> tuple[Array, Array]:
        return self.errors - self.precisions * linear, self.precisions
