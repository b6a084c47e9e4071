"""All that is said about some patients. Every output lays out an `Assessment`, and adds nothing."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from clinrisk.assessment import sentences
from clinrisk.assessment.cautions import Cautions
from clinrisk.assessment.identity import UNNAMED, Identity
from clinrisk.assessment.unusual import Unusual, find_unusual
from clinrisk.assessment.wording import Wording, wording_of
from clinrisk.assessment.words import ResultFormat
from clinrisk.base.arrays import Array
from clinrisk.data.answers import Answers
from clinrisk.data.eligibility import exclusions, unchecked
from clinrisk.data.problems import Problem, row_flags
from clinrisk.explain.ask_next import is_settled
from clinrisk.outcomes.results import Result
from clinrisk.spec.clinical import Action

if TYPE_CHECKING:
    # A blank form must not wait for torch.
    from clinrisk.models.model import Model


@dataclass(frozen=True, eq=False)
class Assessment:
    """Each array has a value for each row of `answers`, and is computed when it is first read.

    `PatientResult` puts one row into sentences.
    """

    # The model as it was trained. `model` is the same model at the chosen horizon.
    trained: "Model"
    answers: Answers
    identity: Identity = UNNAMED
    horizon: float | None = field(default=None, kw_only=True)
    baseline_risk: float | None = field(default=None, kw_only=True)
    # The table that the answers were read from, so that a flag quotes a number as it is written.
    table: pd.DataFrame | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.baseline_risk is not None:
            # A baseline that doesn't apply is refused even where no number will be shown.
            self.model.result(self.model.layout.blank(), self.baseline_risk)

    @classmethod
    def of_nobody(
        cls, trained: "Model", identity: Identity = UNNAMED, *, horizon: float | None = None
    ) -> Self:
        """For what is said whoever the patient is, such as the cautions and the signature."""
        return cls(trained, Answers(trained.layout.blank(0)), identity, horizon=horizon)

    @cached_property
    def model(self) -> "Model":
        return self.trained.at(self.horizon)

    @cached_property
    def wording(self) -> Wording:
        return wording_of(self.model.schema)

    @cached_property
    def result_format(self) -> ResultFormat:
        return self.wording.result_format(self.baseline_risk)

    @cached_property
    def cautions(self) -> Cautions:
        as_trained = Cautions.of(self.trained.schema, self.trained.card)
        return as_trained.at(self.model.schema, self.model.card)

    @property
    def signature(self) -> str:
        """Which model said so."""
        return (
            f"clinrisk model {self.identity} ({self.model.settings.title}, trained "
            f"{self.model.card.trained_on}, fingerprint {self.identity.fingerprint})."
        )

    @cached_property
    def answered(self) -> Array:
        return self.model.layout.questions_answered(self.answers.values)

    @cached_property
    def exclusions(self) -> Array:
        """Why the model is not for a patient, or ""."""
        return exclusions(self.model.layout, self.answers.values)

    @cached_property
    def is_eligible(self) -> Array:
        return self.exclusions == ""

    @cached_property
    def has_result(self) -> Array:
        """An empty form's number is the population's, and must not pass for the patient's own."""
        return self.is_eligible & (self.answered > 0)

    @cached_property
    def result(self) -> Result:
        """The numbers, which are NaN for a patient whom the model is not for."""
        result = self.model.result(self.answers.values, self.baseline_risk)
        return type(result)(
            **{name: np.where(self.is_eligible, v, np.nan) for name, v in vars(result).items()}
        )

    @cached_property
    def unchecked(self) -> Array:
        """The reasons of the eligibility rules that a patient's answers leave open, or ""."""
        if not self.model.schema.eligibility:
            return np.full(len(self.answered), "", dtype=object)
        return np.array(unchecked(self.model.layout, self.answers.values), dtype=object)

    @cached_property
    def unusual(self) -> list[Unusual]:
        """The answers of which the training data says little or nothing."""
        model, values = self.model, self.answers.values
        rare_levels = model.cohort_summary.rare_levels
        return list(find_unusual(model.layout, model.encoder, rare_levels, values))

    @cached_property
    def flagged(self) -> list[Problem]:
        """The cells that were unusable, read at a limit or unusual."""
        unusual = [each.as_problem(self.answers.values, self.table) for each in self.unusual]
        return [*self.answers.flagged, *unusual]

    @cached_property
    def flags(self) -> Array:
        flags = row_flags(self.flagged, len(self.answered))
        is_empty, is_excluded = self.answered == 0, ~self.is_eligible
        flags[is_empty] = [
            f"{flag}; {sentences.NO_ANSWERS_FLAG}".lstrip("; ") for flag in flags[is_empty]
        ]
        flags[is_excluded] = str(sentences.NOT_FOR_FLAG) + self.exclusions[is_excluded]
        return flags

    @property
    def action(self) -> Action | None:
        return self.model.schema.outcome.action

    @cached_property
    def is_above(self) -> Array:
        """Whether a risk is at or above the action threshold, for a model that has one."""
        assert self.action
        return self.result.headline >= self.action.threshold

    @cached_property
    def advice(self) -> Array:
        """The words for a patient's side of the threshold, or "" where there is no result."""
        assert self.action
        advice = np.where(self.is_above, self.action.above, self.action.below)
        return np.where(self.has_result, advice, "")

    @cached_property
    def settled(self) -> Array:
        """Whether the open questions are unlikely to change the advice. It samples for each row."""
        assert self.action
        model, threshold = self.model, self.action.threshold
        fitted = model.layout, model.encoder, model.cohort_summary.classes, model.expected_outcome
        return np.array(
            [
                not np.isnan(row).any() or is_settled(*fitted, row, threshold)
                for row in self.answers.values
            ]
        )
