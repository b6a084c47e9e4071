"""Calibrates a forecast's hazards, by how much is answered and by time.

Even where full forms have proportional hazards, part-blank ones don't: among like part-blank forms,
the patients at the highest risk leave first. So the shift and the slope vary with time as well.
"""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.models.calibration import (
    IDENTITY,
    KNOTS,
    SHIFTS,
    ByShareAnswered,
    CalibrationSample,
    design_matrix,
    hat_basis,
    packed_sums,
    penalized_newton,
    roughness_penalty,
)
from clinrisk.models.hazards import TimeGrid, hazard_derivatives
from clinrisk.outcomes.base import OutcomeType

# The start, the middle and the end of follow-up, as `TimeGrid.position` measures it.
TIME_KNOTS = np.array([-1.0, 0.0, 1.0])
# In units of log-likelihood: with few events, the calibration stays the same at all times.
TIME_PENALTY = 10.0
Matrix = tuple[tuple[float, ...], ...]


class HazardCalibration(ByShareAnswered):
    """For each cause, `base(t) + shift(m, t) + slope(m, t) * (logit(t) - empty(t))`.

    As in `Calibration`, m is the share that is answered, an empty form gives `base`, and the slope
    is positive.
    """

    grid: TimeGrid
    # Shape (causes, intervals): the population's logits, and the members' for an empty form.
    base: Matrix
    empty: Matrix
    # Shape (causes, time knots, shifts and then slopes), or nothing before it is fitted.
    coefficients: tuple[Matrix, ...] = ()

    def apply(self, scores: Array, answered: Array) -> Array:
        """From the members' logits to calibrated ones, both (rows, causes, intervals)."""
        by_share, by_interval = hat_basis(answered, KNOTS), self.by_interval()
        shift = np.tensordot(by_share[:, 1:], by_interval[:, :SHIFTS], (1, 1))
        slope = np.tensordot(by_share * (answered > 0)[:, None], by_interval[:, SHIFTS:], (1, 1))
        return np.array(self.base) + shift + slope * (scores - np.array(self.empty))

    def by_interval(self) -> Array:
        """Shape (causes, shifts and then slopes, intervals)."""
        return self._coefficients().transpose(0, 2, 1) @ self._by_time().T

    def _coefficients(self) -> Array:
        return np.array(
            self.coefficients or np.tile(IDENTITY, (len(self.base), len(TIME_KNOTS), 1))
        )

    def _by_time(self) -> Array:
        return hat_basis(np.array(self.grid.position), TIME_KNOTS)

    def reset(self, weights: Sequence[float]) -> Self:
        return self.changed(weights=weights, coefficients=())

    def fitted_to(
        self, samples: Sequence[CalibrationSample], outcome_type: OutcomeType, scale: float
    ) -> Self:
        """A sample's `outcome` is from `TimeGrid.counts`. Each cause is fitted separately."""
        knots, steps = len(TIME_KNOTS), np.diff(np.eye(len(TIME_KNOTS)), axis=0)
        penalty = np.kron(np.eye(knots) / knots, roughness_penalty())
        penalty += TIME_PENALTY * np.kron(steps.T @ steps, np.eye(len(IDENTITY)))
        sample, identity = CalibrationSample.joined(samples), np.tile(IDENTITY, knots)
        by_cause = [
            penalized_newton(partial(self._loss_and_derivatives, sample, cause), identity, penalty)
            for cause in range(len(self.base))
        ]
        return self.changed(coefficients=np.reshape(by_cause, (len(by_cause), knots, -1)).tolist())

    def _loss_and_derivatives(self, sample: CalibrationSample, cause: int, flat: Array) -> Array:
        """The negative log-likelihood and its derivatives, in the layout of `packed_sums`."""
        by_share, sums = hat_basis(sample.answered, KNOTS), []
        for interval, by_time in enumerate(self._by_time()):
            centred = sample.scores[:, cause, interval] - self.empty[cause][interval]
            design = design_matrix(by_share, sample.answered, centred)
            coefficients = by_time @ flat.reshape(len(by_time), -1)
            logits = self.base[cause][interval] + design @ coefficients
            successes, failures = sample.outcome[:, :, cause, interval].T * sample.weights
            gradient, curvature = hazard_derivatives(logits, successes, failures)
            loss = (successes + failures) @ np.logaddexp(0, logits) - successes @ logits
            hessian = np.kron(np.outer(by_time, by_time), design.T * curvature @ design)
            sums.append(packed_sums(loss, np.kron(by_time, gradient @ design), hessian))
        return np.sum(sums, axis=0)
