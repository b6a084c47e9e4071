"""A quick additive model, from which the attentive network starts.

Gradient descent is slow to learn how little to trust a rare level or a useless column. This fit
shrinks each effect by what the data says of its size (empirical Bayes, with MacKay's updates),
which leaves the network to learn interactions, and what a part-blank form implies.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from clinrisk.data.encode import Encoder, Scale
from clinrisk.data.layout import Array

SWEEPS = 12
FIRST_VARIANCE = 0.03
# How many well-measured coefficients the level above counts for, in each estimate of a variance.
BORROWED = 1.0
BORROWED_COLUMN = 3.0


class _Effect:
    """One item's value at each of its levels or knots: a trend, plus departures from it."""

    def __init__(self, scale: Scale, column: Array) -> None:
        self.is_number, size = bool(scale.knots), len(scale.knots or scale.shares)
        places = np.interp(column, scale.knots, range(size)) if self.is_number else column
        # An unknown answer points past the end, where the value is 0.
        self.lower = np.nan_to_num(places, nan=size).astype(np.int32)
        self.beyond = (
            np.nan_to_num(places - self.lower).astype(np.float32) if self.is_number else None
        )
        self.size = size
        counts = self._sums(np.ones(len(column))) + 1e-6
        shares = counts / counts.sum()
        trend = np.array(scale.knots or range(size), dtype=float)
        trend -= shares @ trend
        # A tick counts the same however rare it is, so a rare one is not given a wild effect.
        trend /= np.sqrt(shares @ trend**2) if size > 2 and self.is_number else np.ptp(trend) / 2
        departures = np.tri(size, size - 1, -1) if self.is_number else np.eye(size)
        basis = np.column_stack([trend, departures]) if size > 2 else trend[:, None]
        self.basis = basis - shares @ basis
        self.weights = np.zeros(self.basis.shape[1])
        self.measured = np.zeros(len(self.weights))
        self.variances = np.full(len(self.weights), FIRST_VARIANCE)
        self.variances[1:] /= size**0.5
        self.shared = float(self.variances[-1])

    @property
    def values(self) -> Array:
        return self.basis @ self.weights

    def _sums(self, amounts: Array) -> Array:
        sums = np.bincount(self.lower, amounts, self.size + 1)
        if self.beyond is not None:
            passed = np.bincount(self.lower, amounts * self.beyond, self.size + 1)
            sums += np.r_[0, passed[:-1]] - passed
        return sums[:-1]

    def _curvature(self, precisions: Array) -> Array:
        matrix = np.diag(self._sums(precisions))
        if self.beyond is not None:
            mixed = precisions * self.beyond * (1 - self.beyond)
            steps = np.diff(np.eye(self.size), axis=0)
            matrix -= steps.T * np.bincount(self.lower, mixed, self.size)[: self.size - 1] @ steps
        return self.basis.T @ matrix @ self.basis

    def update(self, errors: Array, precisions: Array) -> Array:
        """One Newton step with the other items held still. Returns the change in each row."""
        curvature = self._curvature(precisions)
        covariance = np.linalg.inv(curvature + np.diag(1 / self.variances))
        step = covariance @ (self.basis.T @ self._sums(errors) - self.weights / self.variances)
        # Far from the optimum, a full step can overshoot without bound.
        step /= max(1.0, np.abs(self.basis @ step).max())
        self.weights += step
        self.measured = (1 - covariance.diagonal() / self.variances).clip(min=0)
        change = np.r_[self.basis @ step, 0.0, 0.0]
        if self.beyond is None:
            return change[self.lower]
        return change[self.lower] + np.diff(change)[self.lower] * self.beyond


def _variance(weights: Any, measured: Array, prior: float, borrowed: float) -> Array:
    return ((weights**2 + borrowed * prior) / (measured + borrowed)).clip(min=1e-8)


def _reestimate(effects: list[_Effect]) -> None:
    """Each variance borrows from its item's, and each item's from those of similar items."""

    def typical(variances: list[float]) -> float:
        return float(np.exp(np.mean(np.log(variances)))) if variances else FIRST_VARIANCE

    trends = typical([effect.variances[0] for effect in effects])
    for is_number in (True, False):
        alike = [effect for effect in effects if effect.is_number == is_number]
        prior = typical([effect.shared for effect in alike if effect.size > 2])
        for effect in alike:
            weights, measured = effect.weights, effect.measured
            effect.variances[:1] = _variance(weights[:1], measured[:1], trends, BORROWED)
            effect.shared = float(
                _variance(np.linalg.norm(weights[1:]), measured[1:].sum(), prior, BORROWED)
            )
            effect.variances[1:] = _variance(
                weights[1:], measured[1:], effect.shared, BORROWED_COLUMN
            )


@dataclass(frozen=True)
class Additive:
    """In log-odds, or a standardized score. An item's values average 0 over those who answered."""

    intercept: float
    values: list[Array]


def fit_additive(encoder: Encoder, answers: Array, target: Array, *, binary: bool) -> Additive:
    effects = [
        _Effect(scale, column) for scale, column in zip(encoder.scales, answers.T, strict=True)
    ]
    intercept = float(logit(target.mean()) if binary else target.mean())
    linear = np.full(len(target), intercept)
    for sweep in range(SWEEPS):
        noise = max((target - linear).var(), 1e-4)
        for effect in effects:
            fitted = 1 / (1 + np.exp(-linear.clip(-15, 15))) if binary else linear
            errors = target - fitted if binary else (target - fitted) / noise
            precisions = fitted * (1 - fitted) if binary else np.full(len(target), 1 / noise)
            change = effect.update(errors, precisions)
            # Moving the intercept along with each effect keeps the two from chasing each other.
            shift = np.clip((errors.sum() - precisions @ change) / precisions.sum(), -1, 1)
            intercept += float(shift)
            linear += change + shift
        if sweep:
            _reestimate(effects)
    return Additive(intercept, [effect.values for effect in effects])
