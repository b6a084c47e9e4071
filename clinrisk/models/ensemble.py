"""Fitted members with their shared encoder and calibration: answers in, predictions out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.special import expit

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.calibration import KNOTS, Calibration, CalibrationSample, ScoreDistortion
from clinrisk.models.classical import Classical
from clinrisk.models.hazard_calibration import HazardCalibration
from clinrisk.models.networks.attentive import AttentiveNetwork
from clinrisk.models.networks.network import Network
from clinrisk.models.short_form import ShortFormMapping, to_full_form
from clinrisk.outcomes.results import Result

Member = Network | Classical
ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Ensemble:
    layout: Layout
    encoder: Encoder
    members: Sequence[Member]
    distortion: ScoreDistortion
    calibration: Calibration | HazardCalibration
    # For a short form: the form that the members were fitted to.
    full: ShortFormMapping | None = None
    # The additive models that the members started from, if any. They are not saved.
    additive: Sequence[Network] = ()

    def _to_full_form(self, answers: Array) -> Array:
        if not self.full:
            return answers
        return to_full_form(self.full.sources, answers, len(self.full.encoder.scales))

    def _scores_of(self, outputs: Array) -> Array:
        """From a member's outputs to the scores that its loss was taken of."""
        return outputs

    def score(self, answers: Array) -> Array:
        """The members' mean, with the loss's distortion undone but not yet calibrated."""
        forms, means = self._to_full_form(answers), []
        for start in range(0, len(forms), ROWS_AT_ONCE):
            # Members share their imputer, which can cost more than all of them together.
            inputs = self.members[0].prepare(forms[start : start + ROWS_AT_ONCE])
            scores = (self.distortion.undo(self._scores_of(m.score(inputs))) for m in self.members)
            means.append(np.asarray(sum(scores), dtype=np.float64) / len(self.members))
        return np.concatenate(means) if means else np.empty(0)

    def raw(self, answers: Array) -> Array:
        """What the members put out, read as a risk with no correction at all."""
        return expit(replace(self, distortion=ScoreDistortion()).score(answers))

    def _calibrated(self, answers: Array) -> Array:
        return self.calibration.apply(self.score(answers), self.calibration.answered(answers))

    def linear(self, answers: Array) -> Array:
        """Calibrated log-odds, or the predicted numeric outcome."""
        return self._calibrated(answers)

    def predict(self, answers: Array) -> Array:
        """The risk in a population like the training sample, or the numeric outcome."""
        return self.layout.outcome_type.predicted(self.linear(answers))

    def margins(self, answers: Array) -> Array:
        """The half-width of each row's prediction interval, or 0 for an outcome without one."""
        if not self.calibration.margins:
            return np.zeros(len(answers))
        return np.interp(self.calibration.answered(answers), KNOTS, self.calibration.margins)

    def result(self, answers: Array) -> Result:
        return self.layout.outcome_type.result(
            self.linear(answers), self.margins(answers), self.base
        )

    @property
    def base(self) -> float:
        """The linear predictor of an empty form."""
        assert isinstance(self.calibration, Calibration)
        return self.calibration.base

    def population_mean(self, rows: Rows) -> float:
        """The population's figure, given the rows that the calibration is centred on."""
        return rows.mean

    def centred_on(self, rows: Rows) -> Self:
        """An uncalibrated copy, in which an empty form gives these rows' mean outcome."""
        fresh = self.calibration.reset(self.calibration.weights)
        return replace(self, calibration=fresh.changed(base=self._observed_base(rows)))

    def _observed_base(self, rows: Rows) -> Any:
        return rows.outcome_type.link(rows.mean)

    def population_base(self, held_out: CalibrationSample, rows: Rows) -> Any:
        """The calibration's `base`, corrected where the held-out rows show that it is biased."""
        return self.calibration.base

    def equation_parts(self, forms: Array) -> tuple[Array, Array, Array]:
        """The linear predictors, of shape (causes, forms), and `Equation`'s offsets and slopes."""
        is_relative = self.layout.schema.outcome.case_control
        linear = self.linear(forms) - (self.base if is_relative else 0)
        return linear[None], np.empty(0), np.empty(0)

    def observed_targets(self, rows: Rows) -> tuple[Array, Array]:
        """What calibration fits each row to, and the row's weight."""
        values, weights = rows.weighted
        return values, weights * rows.fitting_weights.mean()

    def expected_targets(self, answers: Array) -> Array:
        """The expectation of `observed_targets` for these forms, according to this model."""
        return self.predict(answers)

    @property
    def parameters(self) -> int:
        """The number of weights in one network, or 0 for a scikit-learn kind."""
        member = self.members[0]
        return sum(p.numel() for p in member.parameters()) if isinstance(member, Network) else 0

    @property
    def has_attention(self) -> bool:
        """False for a short form, whose maps would mostly show questions that it doesn't ask."""
        return isinstance(self.members[0], AttentiveNetwork) and not self.full

    def attention(self, answers: Array) -> Array:
        """Attention weights: (members, rows, layers, heads, query, key)."""
        rows = torch.tensor(answers)
        return np.stack(
            [m.attention(rows).numpy() for m in self.members if isinstance(m, AttentiveNetwork)]
        )

    def attention_sum(self, answers: Array) -> Array:
        """Attention summed over any number of rows, in bounded memory."""
        step = max(1, 500_000 // len(self.layout.schema.questions) ** 2)
        total = np.zeros(self.attention(self.layout.blank())[:, 0].shape)
        for start in range(0, len(answers), step):
            total += self.attention(answers[start : start + step]).sum(axis=1)
        return total
