"""An ensemble that gives each patient a curve, and answers for one horizon on it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.models.calibration import ScoreDistortion
from clinrisk.models.ensemble import ROWS_AT_ONCE, Ensemble, mean_score
from clinrisk.models.hazard_calibration import HazardCalibration
from clinrisk.models.hazards import TimeGrid, expected_counts, incidence
from clinrisk.outcomes.results import CompetingRisks, Result, Risk


@dataclass(frozen=True)
class ForecastEnsemble(Ensemble):
    """The layout's horizon may be any time up to the grid's last."""

    calibration: HazardCalibration

    @property
    def grid(self) -> TimeGrid:
        return self.calibration.grid

    @property
    def _horizon(self) -> Array:
        return np.array([self.layout.schema.outcome.follow_up_needed])

    def score(self, answers: Array) -> Array:
        """Uncalibrated logits, of shape (rows, causes, intervals)."""
        forms = self._to_full_form(answers)
        return mean_score(self.members, self.distortion, forms, self.grid.logits)

    def _logits(self, answers: Array) -> Array:
        return self.calibration.apply(self.score(answers), self.calibration.answered(answers))

    def curves(self, answers: Array, times: Array) -> Array:
        """Cumulative incidence, of shape (rows, causes, times)."""
        if not len(answers):
            return np.empty((0, len(self.grid.offsets), len(times)))
        parts = np.array_split(answers, 1 + len(answers) // ROWS_AT_ONCE)
        return np.concatenate([self.grid.at(incidence(self._logits(p)), times) for p in parts])

    def raw(self, answers: Array) -> Array:
        forms = self._to_full_form(answers)
        logits = mean_score(self.members, ScoreDistortion(), forms, self.grid.logits)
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
        return self.grid.counts(rows.outcome, len(self.grid.offsets)), np.ones(len(rows))

    def expected_targets(self, answers: Array) -> Array:
        return expected_counts(self._logits(answers)).astype(np.float32)

    def centred_on(self, rows: Rows) -> Self:
        base = self.grid.observed_logits(rows.outcome, len(self.grid.offsets))
        fresh = self.calibration.reset(self.calibration.weights)
        return replace(self, calibration=fresh.changed(base=base.tolist()))

    def population_mean(self, rows: Rows) -> float:
        """The empty form's risk, which is the rows' own estimate unless censoring biases that."""
        own = float(self.predict(self.layout.blank())[0])
        return rows.mean if np.isclose(own, rows.mean, rtol=0, atol=1e-5) else own
