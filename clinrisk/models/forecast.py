"""An ensemble that gives each patient a cumulative incidence curve, and its value at a horizon."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.models.calibration import CalibrationSample, ScoreDistortion
from clinrisk.models.ensemble import ROWS_AT_ONCE, Ensemble
from clinrisk.models.hazard_calibration import HazardCalibration
from clinrisk.models.hazards import TimeGrid, expected_counts, incidence, logits_of
from clinrisk.outcomes.influence import Z_95
from clinrisk.outcomes.results import CompetingRisks, Result, Risk

# In a large table, a smaller gap between the predicted and the observed incidence can be
# statistically clear, and still come from the model's error and not from censoring.
SMALLEST_BIAS = 0.005


@dataclass(frozen=True)
class ForecastEnsemble(Ensemble):
    """Scores are logits, of shape (rows, causes, intervals).

    The layout's horizon may be any time up to the grid's last.
    """

    calibration: HazardCalibration

    @property
    def grid(self) -> TimeGrid:
        return self.calibration.grid

    @property
    def _horizon(self) -> Array:
        return np.array([self.layout.schema.outcome.follow_up_needed])

    def _scores_of(self, outputs: Array) -> Array:
        return self.grid.logits(outputs)

    def curves(self, answers: Array, times: Array) -> Array:
        """Cumulative incidence, of shape (rows, causes, times)."""
        if not len(answers):
            return np.empty((0, len(self.grid.offsets), len(times)))
        parts = np.array_split(answers, 1 + len(answers) // ROWS_AT_ONCE)
        return np.concatenate([self.grid.at(incidence(self._calibrated(p)), times) for p in parts])

    def raw(self, answers: Array) -> Array:
        logits = replace(self, distortion=ScoreDistortion()).score(answers)
        return self.grid.at(incidence(logits), self._horizon)[:, 0, 0]

    def predict(self, answers: Array) -> Array:
        return self.curves(answers, self._horizon)[:, 0, 0]

    def linear(self, answers: Array) -> Array:
        return logit(self.predict(answers).clip(1e-12, 1 - 1e-12))

    @property
    def base(self) -> float:
        return float(self.linear(self.layout.blank())[0])

    def result(self, answers: Array) -> Result:
        risk, *competing = self.curves(answers, self._horizon)[..., 0].T
        # Rounding must not take the two past 1.
        return CompetingRisks(risk, competing[0].clip(max=1 - risk)) if competing else Risk(risk)

    def observed_targets(self, rows: Rows) -> tuple[Array, Array]:
        """Calibration sees only the score, so drop-out that the answers explain needs weights."""
        counts, ends = self.grid.counts(rows.outcome, len(self.grid.offsets)), self.grid.ends
        view, middles = replace(rows.at_horizon, horizon=ends[-1]), (np.r_[0, ends[:-1]] + ends) / 2
        counts *= np.column_stack([view.staying_weights(time) for time in middles])[:, None, None]
        return counts, rows.fitting_weights

    def expected_targets(self, answers: Array) -> Array:
        return expected_counts(self._calibrated(answers)).astype(np.float32)

    def _observed_base(self, rows: Rows) -> Any:
        return self.grid.observed_logits(
            rows.outcome, len(self.grid.offsets), rows.sampling
        ).tolist()

    def population_base(self, held_out: CalibrationSample, rows: Rows) -> Any:
        """The mean of the patients' curves (the g-formula), if the observed curve clearly differs.

        Weights can't make up for a group that has all left before the horizon, while that group's
        hazards can still be estimated.
        """
        view = replace(rows.at_horizon, horizon=self.grid.ends[-1])
        if view.is_estimable and view.censored.any() and not rows.has_late_entry:
            curves = incidence(self.calibration.apply(held_out.scores, held_out.answered))
            curves = np.average(curves, axis=0, weights=rows.sampling)
            for cause, curve in enumerate(curves, start=1):
                observed = view.incidence(cause)
                margin = max(Z_95 * float(np.linalg.norm(observed.influence)), SMALLEST_BIAS)
                if abs(curve[-1] - observed.value) > margin:
                    return logits_of(curves).tolist()
        return self.calibration.base

    def population_mean(self, rows: Rows) -> float:
        """The empty form's risk, which is the rows' own estimate unless censoring biases that."""
        empty_risk = float(self.predict(self.layout.blank())[0])
        return rows.mean if np.isclose(empty_risk, rows.mean, rtol=0, atol=1e-5) else empty_risk

    def equation_parts(self, forms: Array) -> tuple[Array, Array, Array]:
        empty = np.array(self.calibration.empty)
        offsets, raised = self.calibration.apply(np.stack([empty, empty + 1]), np.ones(2))
        # With the mean slope in the coefficients, they are on the scale of log hazard ratios.
        slopes = raised - offsets
        mean = slopes.mean(axis=1, keepdims=True).clip(min=1e-9)
        return mean * (self.score(forms) - empty)[..., 0].T, offsets, slopes / mean
