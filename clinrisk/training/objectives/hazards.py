"""A forecast's objective: discrete-time hazards for networks, and Cox's model for the baseline."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.calibration import ScoreDistortion
from clinrisk.models.ensemble import Ensemble, Member
from clinrisk.models.forecast import ForecastEnsemble
from clinrisk.models.hazard_calibration import HazardCalibration
from clinrisk.models.hazards import TimeGrid, expected_counts
from clinrisk.models.networks.network import terms_of_time
from clinrisk.outcomes.cox import PartialLikelihood
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.settings import Settings
from clinrisk.training.neural import losses
from clinrisk.training.neural.hazard_teacher import fit_causes, marginal_logits
from clinrisk.training.objectives.base import AdditiveStart, Objective

ROWS_TAUGHT_AT_ONCE = 50_000


class HazardObjective(Objective):
    """A network has an output for each term of time and each cause, in that order."""

    loss = staticmethod(losses.hazard_loss)
    choose_distortion = staticmethod(losses.class_weighting)

    def __init__(self, layout: Layout, encoder: Encoder, rows: Rows, settings: Settings) -> None:
        super().__init__(layout, encoder, rows, settings)
        outcome_type = TimeToEvent(rows.outcome_type.spec)
        self.causes, self.terms = outcome_type.causes, terms_of_time(settings)
        grid = TimeGrid.fitted(rows.outcome, outcome_type.horizon)
        marginal = marginal_logits(grid.counts(rows.outcome, self.causes), rows.fitting_weights)
        self.grid = grid.changed(offsets=self.distortion.apply(marginal).tolist())
        # Copied to each device once, and not at every step.
        constants = self.grid.offsets, self.grid.basis(self.terms)
        self._offsets_and_basis = cache(
            lambda device: [torch.tensor(c, dtype=torch.float32, device=device) for c in constants]
        )

    @staticmethod
    def initial_output(rows: Rows, distortion: ScoreDistortion) -> float:
        """The grid's offsets already hold the population's hazards."""
        return 0.0

    @staticmethod
    def linear_likelihoods(rows: Rows) -> list[PartialLikelihood]:
        view, causes = rows.at_horizon, TimeToEvent(rows.outcome_type.spec).causes
        return [
            PartialLikelihood(view.risk_sets, view.had(cause + 1), rows.fitting_weights)
            for cause in range(causes)
        ]

    def targets(self) -> Array:
        return self.grid.counts(self.rows.outcome, self.causes)

    def _logits(self, outputs: Tensor) -> Tensor:
        """`TimeGrid.logits`, in torch."""
        offsets, basis = self._offsets_and_basis(outputs.device)
        return offsets + outputs.float().reshape(len(outputs), self.terms, self.causes).mT @ basis

    def network_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return super().network_loss(self._logits(outputs), targets)

    def ranking(self, outputs: Tensor) -> Tensor:
        """The log of the event's cumulative incidence at the last interval."""
        logits = losses.undistorted(self._logits(outputs), self.distortion)
        log_survival = logsigmoid(-logits).sum(dim=1)
        log_at_risk = log_survival.cumsum(dim=1) - log_survival
        return (log_at_risk + logsigmoid(logits[:, 0])).logsumexp(dim=1)

    def additive_start(self, sample: Rows) -> AdditiveStart:
        causes = fit_causes(self.encoder, self.grid, sample, self.terms)
        biases, slopes = np.empty((2, self.terms, self.causes))
        for number, cause in enumerate(causes):
            intercepts = np.array([term.intercept for term in cause.terms])
            logits = cause.baseline + intercepts @ cause.basis
            # The loss's distortion is nearly a straight line, here taken from the baseline up.
            low, high = self.distortion.apply(logits), self.distortion.apply(logits + 2)
            slopes[:, number] = np.mean(high - low) / 2
            above_offsets = low - self.grid.offsets[number]
            biases[:, number] = np.linalg.lstsq(cause.basis.T, above_offsets, rcond=1e-6)[0]

        def teach(answers: Array) -> Array:
            """The counts expected without censoring, so censoring can't bias part-blank forms."""
            teachers = [cause.teacher(sample, self.settings.seed) for cause in causes]
            parts = np.array_split(answers, 1 + len(answers) // ROWS_TAUGHT_AT_ONCE)
            logits = (np.stack([teacher(part) for teacher in teachers], axis=1) for part in parts)
            return np.concatenate([expected_counts(each).astype(np.float32) for each in logits])

        models = [cause.terms[term] for term in range(self.terms) for cause in causes]
        return AdditiveStart(models, list(biases.flat), list(slopes.flat), teach)

    def ensemble(self, members: Sequence[Member], item_weights: tuple[float, ...]) -> Ensemble:
        calibration = HazardCalibration(grid=self.grid, base=(), empty=(), weights=item_weights)
        return ForecastEnsemble(self.layout, self.encoder, members, self.distortion, calibration)
