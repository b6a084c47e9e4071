"""The sentences that depend on the type of outcome."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.base.errors import listing
from clinrisk.outcomes import outcome_type_of
from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.censoring import EVENT
from clinrisk.outcomes.results import CompetingRisks, PredictedScore
from clinrisk.outcomes.score import Score
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.report import words
from clinrisk.report.words import ALREADY_PRESENT, RELATIVE_ODDS, RISK, ResultFormat, score_format
from clinrisk.spec.schema import Outcome, Schema

if TYPE_CHECKING:
    from clinrisk.assessment.predictor import Predictor


@dataclass(frozen=True)
class Wording(ABC):
    outcome: Outcome

    mean_title: ClassVar[str]
    # These complete "Among similar people, ..." and name what an empty form stands for.
    observed: ClassVar[str]
    reference: ClassVar[str] = "Whole population"

    @property
    def among(self) -> str:
        return f", among {self.outcome.population}" if self.outcome.population else ""

    @property
    def by_when(self) -> str:
        """Names a forecast's horizon, at the end of a phrase such as "the risk"."""
        return f" {self.outcome.period}" if self.outcome.is_forecast else ""

    @property
    @abstractmethod
    def sample_format(self) -> ResultFormat:
        """The format of the outcome's mean in the training sample."""

    @abstractmethod
    def meaning(self) -> str:
        """What the number is."""

    @abstractmethod
    def coding(self) -> str:
        """How the outcome's column is read."""

    @abstractmethod
    def headline(self, result: Any, population: float, baseline_risk: float | None) -> str:
        """One patient's result, as a sentence for the notes."""

    @abstractmethod
    def groups(self, outcome: Array) -> tuple[str, dict[str, Array]]:
        """A summary of some outcomes, and masks of two groups of them to plot apart."""

    def sample_mean(self, mean: float, population: float) -> str:
        """Some held-out rows' mean outcome or prediction, in the terms of a result."""
        return self.sample_format.level(mean)


class RiskWording(Wording):
    mean_title, observed = "Share with the event", "the observed rate was"
    sample_format = RISK

    def meaning(self) -> str:
        event, horizon = self.outcome.text, self.outcome.period
        if horizon == ALREADY_PRESENT:
            return f"The chance of already having {event}{self.among}. It is not a forecast."
        if horizon:
            return f"The chance of {event} {horizon}{self.among}."
        return (
            f"The chance of {event}{self.among}. The model doesn't say whether that is present "
            "now or lies in the future."
        )

    def coding(self) -> str:
        outcome = self.outcome
        if not outcome.positive:
            return f"'{outcome.column}'; its event is not chosen."
        others = f", against {listing(outcome.negative)}" if outcome.negative else ""
        return f"'{outcome.column}'. The event is {listing(outcome.positive)}{others}."

    def headline(self, result: Any, population: float, baseline_risk: float | None) -> str:
        risk = result.risk.item()
        return (
            f"{words.percent(risk)}: {words.of_hundred(risk)} people with these answers "
            f"{words.event_phrase(self.outcome)} (whole population: {words.percent(population)})."
        )

    def groups(self, outcome: Array) -> tuple[str, dict[str, Array]]:
        summary = f"{int(outcome.sum()):,} of them ({outcome.mean():.1%}) have the event"
        return summary, {"Without the event": outcome == 0, "With the event": outcome == 1}


class ForecastWording(RiskWording):
    mean_title = "Cumulative incidence by the horizon"

    def meaning(self) -> str:
        if not self.outcome.competing:
            return super().meaning()
        return f"{super().meaning()} It allows for {self.outcome.competing_text} coming first."

    def coding(self) -> str:
        outcome = self.outcome
        if not outcome.positive:
            return super().coding()
        time = f"at '{outcome.follow_up}'"
        if outcome.follow_up_start:
            time = f"from '{outcome.follow_up_start}' to '{outcome.follow_up}'"
        parts = [f"The event is {listing(outcome.positive)}"]
        parts += [f"{listing(outcome.competing)} competes with it"] if outcome.competing else []
        parts += (
            [f"the rest ({listing(outcome.negative)}) are censored"] if outcome.negative else []
        )
        period = f" The forecast is {outcome.period}." if outcome.period else ""
        return f"'{outcome.column}' {time}. {'; '.join(parts)}.{period}"

    def competing(self, result: CompetingRisks) -> str:
        share = words.of_hundred(result.competing_risk.item()).capitalize()
        return f"{share} have {self.outcome.competing_text} first."

    def headline(self, result: Any, population: float, baseline_risk: float | None) -> str:
        text = super().headline(result, population, baseline_risk)
        return f"{text} {self.competing(result)}" if self.outcome.competing else text

    def groups(self, outcome: Array) -> tuple[str, dict[str, Array]]:
        view = TimeToEvent(self.outcome).at_horizon(outcome)
        events = view.had(EVENT)
        summary = (
            f"{events.sum():,} of them have the event {self.outcome.period} "
            f"({view.incidence().value:.1%}, allowing for the {view.censored.sum():,} censored)"
        )
        return summary, {"Without the event": ~events & ~view.censored, "With the event": events}


class OddsWording(RiskWording):
    observed, reference = "the observed odds were", "Average person"

    def meaning(self) -> str:
        return (
            f"The odds of {self.outcome.text}, relative to {words.comparator(self.outcome)}"
            f"{self.among}. A case-control study gives no absolute risk of its own."
        )

    def headline(self, result: Any, population: float, baseline_risk: float | None) -> str:
        odds = words.times(result.relative_odds.item())
        text = f"{odds} times the odds of {words.comparator(self.outcome)}."
        if not baseline_risk:
            return text
        given, risk = words.given_percent(baseline_risk), words.small_percent(result.risk.item())
        return f"{text} From the baseline of {given} that was given, the risk is {risk}."

    def sample_mean(self, mean: float, population: float) -> str:
        return RELATIVE_ODDS.level(np.exp(logit(mean) - logit(population)))


class ScoreWording(Wording):
    mean_title, observed = "Mean score", "the mean score was"

    @property
    def sample_format(self) -> ResultFormat:
        return score_format(self.outcome.unit)

    def meaning(self) -> str:
        what = f"{self.outcome.text} {self.outcome.horizon}".strip()
        return f"The expected value of {what}{self.among}."

    def coding(self) -> str:
        return f"'{self.outcome.column}', a score."

    def interval(self, result: PredictedScore) -> str:
        low, high = (self.sample_format.level(end.item()) for end in (result.low, result.high))
        return f"About 9 of 10 such patients score between {low} and {high}."

    def headline(self, result: Any, population: float, baseline_risk: float | None) -> str:
        own, mean = map(self.sample_format.level, (result.prediction.item(), population))
        text = f"Predicted {self.outcome.text}: {own} (whole population: {mean})."
        return f"{text} {self.interval(result)}"

    def groups(self, outcome: Array) -> tuple[str, dict[str, Array]]:
        median = np.median(outcome)
        halves = {"Score up to the median": outcome <= median, "Above it": outcome > median}
        return f"their median score is {median:g}", halves


WORDINGS: dict[type[OutcomeType], type[Wording]] = {
    Binary: RiskWording,
    CaseControl: OddsWording,
    Score: ScoreWording,
    TimeToEvent: ForecastWording,
}


def wording_of(schema: Schema) -> Wording:
    return WORDINGS[type(outcome_type_of(schema.outcome))](schema.outcome)


def format_of(predictor: "Predictor", baseline_risk: float | None = None) -> ResultFormat:
    """The format of a model's headline number."""
    name = predictor.result(predictor.layout.blank(0), baseline_risk).headline_name
    formats = (RISK, RELATIVE_ODDS, wording_of(predictor.schema).sample_format)
    return next(each for each in formats if each.name == name)
