"""One patient's result with its reasons, in numbers and in words, for any page or report."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from clinrisk.assessment.unusual import BEYOND_THE_DATA, RARE
from clinrisk.base.arrays import Array
from clinrisk.base.durations import round_times
from clinrisk.data.eligibility import exclusions, unchecked
from clinrisk.evaluation.bands import pooled, prediction_spread, similar_bands
from clinrisk.explain.ask_next import Advice, advise, advise_on_decision, expected_moves, is_settled
from clinrisk.explain.shapley import Explanation, explain
from clinrisk.outcomes.results import Result
from clinrisk.report import words
from clinrisk.report.figures.reasons import Reason
from clinrisk.report.wording import format_of, wording_of
from clinrisk.report.words import ResultFormat
from clinrisk.spec.schema import Number

if TYPE_CHECKING:
    from clinrisk.assessment.predictor import Predictor


@dataclass(frozen=True)
class Assessment:
    predictor: "Predictor"
    row: Array
    baseline_risk: float | None = None
    # Words an answer. The form passes its own, so that a number keeps the unit it was typed in.
    describe: words.Describe = words.item_answer

    @cached_property
    def result(self) -> Result:
        return self.predictor.result(self.row[None], self.baseline_risk)

    @cached_property
    def scale(self) -> ResultFormat:
        if self.baseline_risk:
            return words.SMALL_RISK if self.baseline_risk < 0.01 else words.RISK
        return format_of(self.predictor, self.baseline_risk)

    @cached_property
    def exclusion(self) -> str:
        """Why the model is not for this patient, who then gets no number, or ""."""
        return exclusions(self.predictor.layout, self.row[None])[0]

    def unchecked(self) -> str:
        """The rules of eligibility that the answers leave open."""
        (reasons,) = unchecked(self.predictor.layout, self.row[None])
        return f"Not yet checked: {reasons}" if reasons else ""

    def decision(self) -> tuple[str, str] | None:
        """Which side of the action threshold this is, and what to do."""
        if not (action := self.predictor.schema.outcome.action):
            return None
        threshold, risk = words.given_percent(action.threshold), self.result.headline.item()
        if risk >= action.threshold:
            return f"At or above the {threshold} threshold.", action.above
        # Rounded, the risk may look the same as the threshold.
        side = "Just below" if words.percent(risk) == words.percent(action.threshold) else "Below"
        return f"{side} the {threshold} threshold.", action.below

    def provisional(self) -> str:
        """A caution, if the open questions could well change the decision."""
        predictor, action = self.predictor, self.predictor.schema.outcome.action
        model = predictor.layout, predictor.encoder, predictor.cohort_summary.classes
        if not action or is_settled(*model, predictor.expected_outcome, self.row, action.threshold):
            return ""
        return "More answers could change this advice."

    def headline(self) -> str:
        wording, population = wording_of(self.predictor.schema), self.predictor.card.outcome_mean
        return wording.headline(self.result, population, self.baseline_risk)

    @cached_property
    def answered(self) -> int:
        return int(self.predictor.layout.questions_answered(self.row[None])[0])

    @cached_property
    def explanation(self) -> Explanation:
        return explain(self.predictor.layout, self.predictor.headline(self.baseline_risk), self.row)

    def reasons(self, *, open_groups: bool) -> list[Reason]:
        """Each answer's contribution, largest first."""
        layout, amounts = self.predictor.layout, self.explanation.by_item
        known = ~np.isnan(self.row)
        # The inputs of a derived number are explained with it.
        joined = {i for index, inputs in layout.derived.items() if known[index] for i in inputs}
        reasons = []
        for question in layout.schema.questions:
            items = [i for i in layout.by_question[question.name] if known[i.index]]
            if not items or items[0].index in joined:
                continue
            if items[0].option and open_groups:
                for item in items:
                    text = words.statement(item, self.row[item.index])
                    reasons.append(Reason(text, amounts[item.index], item.follows_outcome))
                continue
            answer = words.question_answer(layout, question, self.row, self.describe)
            text = f"{question.short_text}: {answer}"
            if inputs := layout.derived.get(items[0].index):
                text += f" (with {' and '.join(layout.items[i].label.lower() for i in inputs)})"
            follows = any(i.follows_outcome and (not i.option or self.row[i.index]) for i in items)
            reasons.append(Reason(text, sum(amounts[i.index] for i in items), follows))
        return sorted(reasons, key=lambda reason: -abs(reason.amount))

    @cached_property
    def advice(self) -> Advice:
        predictor = self.predictor
        classes = predictor.cohort_summary.classes
        if action := predictor.schema.outcome.action:
            model = predictor.layout, predictor.encoder, classes, predictor.expected_outcome
            return advise_on_decision(*model, self.row, action.threshold)
        moves = expected_moves(
            predictor.layout, predictor.encoder, classes, predictor.expected_outcome, self.row[None]
        )
        return advise(
            predictor.layout, moves[0], prediction_spread(predictor.card.development.bands)
        )

    @cached_property
    def curves(self) -> tuple[Array, Array, Array]:
        """A forecast's times, and the risk by each for this patient and for the population."""
        forms = np.stack([self.row, self.predictor.layout.blank()[0]])
        times, curves = self.predictor.curves(forms)
        return times, curves[0, 0], curves[1, 0]

    def over_time(self) -> list[tuple[str, str, str]]:
        """Those curves at round times, in words. Nothing for a model that is not a forecast."""
        outcome = self.predictor.schema.outcome
        if not (outcome.is_forecast and outcome.follow_up_needed):
            return []
        times, own, population = self.curves
        marked = np.isin(times, round_times(outcome.follow_up_needed, outcome.time_unit))
        points = zip(times[marked], own[marked], population[marked], strict=True)
        return [(outcome.duration(t), words.percent(a), words.percent(b)) for t, a, b in points]

    def track_record(self) -> str:
        """What happened to held-out people who were given a similar result."""
        predictor, card = self.predictor, self.predictor.card
        if not card.development.bands:
            return "This model's file has no record of held-out patients to compare with."
        own = predictor.expected_outcome(self.row[None]).item()
        outcome_type = predictor.outcome_type
        rows, given, seen = pooled(
            similar_bands(card.development.bands, own, outcome_type), outcome_type
        )
        wording = wording_of(predictor.schema)
        mean, observed, low, high = (
            wording.sample_mean(value, card.outcome_mean)
            for value in (given, seen.value, seen.low, seen.high)
        )
        is_unseen = card.development.sample.is_unseen
        return (
            f"Among the {rows:,} {'held-out ' if is_unseen else ''}people whose results were "
            f"nearest to this one ({mean} on average), {wording.observed} {observed}"
            f"{wording.by_when} (95% interval {low} to {high})."
        ) + ("" if is_unseen else " The model may have learned from some of these people.")

    def unusual_answers(self) -> list[str]:
        """Answers of which the training data says little or nothing."""
        notes = []
        for unusual in self.predictor.unusual(self.row[None]):
            item, value = unusual.item, float(self.row[unusual.item.index])
            if isinstance(item.question, Number):
                given, edge = self.describe(item, value), self.describe(item, unusual.value)
                notes.append(f"{item.label}: {given}. That {BEYOND_THE_DATA} {edge}.")
            else:
                notes.append(f"{words.statement(item, value)}. Under {RARE} this answer.")
        return notes
