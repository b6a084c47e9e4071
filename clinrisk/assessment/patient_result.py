"""One row of an `Assessment`, in sentences and with its reasons."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from clinrisk.assessment import sentences as say
from clinrisk.assessment import words
from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.sentences import Sentence
from clinrisk.base.arrays import Array
from clinrisk.evaluation.bands import pooled, prediction_spread, similar_bands
from clinrisk.explain.ask_next import Advice, advise, deciding_questions, expected_moves
from clinrisk.explain.shapley import Explanation, explain
from clinrisk.spec.schema import Schema

if TYPE_CHECKING:
    from clinrisk.models.model import Model

# The roles of the sentences that give a result or the reason for none, in the order of a text.
LEADING_ROLES = ("title", "reason", "dial", "headline", "people")
SUPPORTING_ROLES = ("competing", "neither", "reference")
RESULT_ROLES = (*LEADING_ROLES, *SUPPORTING_ROLES)
ADVICE_ROLES = ("side", "advice", "provisional")


@dataclass(frozen=True)
class Reason:
    """What knowing an answer adds to the result."""

    statement: str
    amount: float
    follows_outcome: bool = False

    @property
    def label(self) -> str:
        marked = say.FOLLOWS_OUTCOME(statement=self.statement)
        return str(marked) if self.follows_outcome else self.statement


def largest(reasons: list[Reason], most: int) -> list[Reason]:
    """The first few reasons, and the rest as one, so that the sum is kept."""
    if len(reasons) <= most + 1:
        return reasons
    rest = [reason.amount for reason in reasons[most:]]
    return [*reasons[:most], Reason(say.OTHER_ANSWERS(count=len(rest)), sum(rest))]


def reasons_note(reasons: list[Reason]) -> str:
    follows_outcome = any(reason.follows_outcome for reason in reasons)
    return f"{say.NOT_ADVICE} {say.FOLLOWS_NOTE}" if follows_outcome else say.NOT_ADVICE


def without_result(schema: Schema, exclusion: str = "", answered: int = 0) -> dict[str, Sentence]:
    """The sentences for a patient whom the model is not for, or by default for an empty form."""
    return {
        "title": say.NOT_FOR() if exclusion else say.NO_RESULT(),
        "reason": Sentence.of([exclusion]) if exclusion else say.NO_ANSWERS(),
        "answered": say.ANSWERED(answered=answered, asked=len(schema.asked)),
    }


@dataclass(frozen=True)
class PatientResult:
    assessment: Assessment
    position: int = 0
    # Words an answer. The form passes its own, so that a number keeps the unit it was typed in.
    describe: words.Describe = words.item_answer

    @property
    def model(self) -> "Model":
        return self.assessment.model

    @property
    def row(self) -> Array:
        return self.assessment.answers.values[self.position]

    @property
    def answered(self) -> int:
        return int(self.assessment.answered[self.position])

    @property
    def exclusion(self) -> str:
        return self.assessment.exclusions[self.position]

    @property
    def has_result(self) -> bool:
        return bool(self.assessment.has_result[self.position])

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The result's numbers, named as by `predict`."""
        columns = vars(self.assessment.result)
        return {name: float(column[self.position]) for name, column in columns.items()}

    @cached_property
    def sentences(self) -> dict[str, Sentence]:
        """What is said about the patient, by role, as by the calculator's `sentencesOf`."""
        assessment, schema = self.assessment, self.model.schema
        if not self.has_result:
            return without_result(schema, self.exclusion, self.answered)
        wording, baseline_risk = assessment.wording, assessment.baseline_risk
        slots = wording.slots(self.model.card.outcome_mean) | self._number_slots()
        templates = wording.templates(has_baseline=baseline_risk is not None)
        number = assessment.result_format.level(self.numbers[assessment.result.headline_name])
        sentences = {role: template(**slots) for role, template in templates.items()}
        sentences["number"] = Sentence.of([number])
        sentences |= self._advice()
        sentences["answered"] = say.ANSWERED(answered=self.answered, asked=len(schema.asked))
        if reasons := assessment.unchecked[self.position]:
            sentences["unchecked"] = say.UNCHECKED(reasons=reasons)
        return sentences

    def text(self, *roles: str) -> str:
        """Those of these sentences that apply to the patient."""
        return " ".join(self.sentences[role] for role in roles if role in self.sentences)

    def _number_slots(self) -> dict[str, str]:
        numbers, baseline = self.numbers, self.assessment.baseline_risk
        slots = {name: self.assessment.result_format.level(v) for name, v in numbers.items()}
        if "risk" in numbers:
            slots["share"] = words.of_hundred(numbers["risk"]).capitalize()
        if "competing_risk" in numbers:
            icons = words.of_hundred_each(numbers["risk"], numbers["competing_risk"])
            slots["competing_share"] = words.of_hundred(numbers["competing_risk"]).capitalize()
            slots["neither_share"] = words.of_hundred((100 - sum(icons)) / 100).capitalize()
        if "relative_odds" in numbers:
            slots["odds"] = words.times(numbers["relative_odds"])
        if baseline is not None:
            slots["baseline"] = words.given_percent(baseline)
            slots["baseline_share"] = words.of_hundred(baseline)
        return slots

    def _advice(self) -> dict[str, Sentence]:
        assessment, position = self.assessment, self.position
        if not (action := assessment.action):
            return {}
        # Rounded, a risk below the threshold may look the same as the threshold.
        looks_equal = words.percent(self.numbers["risk"]) == words.percent(action.threshold)
        below = say.JUST_BELOW if looks_equal else say.BELOW
        side = say.AT_OR_ABOVE if assessment.is_above[position] else below
        advice = {
            "side": side(threshold=words.given_percent(action.threshold)),
            "advice": Sentence.of(["", str(assessment.advice[position])]),
        }
        return (
            advice if assessment.settled[position] else advice | {"provisional": say.PROVISIONAL()}
        )

    @cached_property
    def unusual_answers(self) -> list[str]:
        """A sentence on each answer of which the training data says little or nothing."""
        return [
            unusual.sentence(float(self.row[unusual.item.index]), self.describe)
            for unusual in self.assessment.unusual
            if self.has_result and self.position in unusual.rows
        ]

    @cached_property
    def explanation(self) -> Explanation:
        predict = self.model.headline(self.assessment.baseline_risk)
        return explain(self.model.layout, predict, self.row)

    def reasons(self, *, open_groups: bool) -> list[Reason]:
        """Each answer's contribution, largest first."""
        layout, amounts, row = self.model.layout, self.explanation.by_item, self.row
        known = ~np.isnan(row)
        # The inputs of a derived number are explained with the derived number.
        joined = {i for index, inputs in layout.derived.items() if known[index] for i in inputs}
        reasons = []
        for question in layout.schema.questions:
            items = [i for i in layout.by_question[question.name] if known[i.index]]
            if not items or items[0].index in joined:
                continue
            if items[0].option and open_groups:
                for item in items:
                    statement = words.statement(item, row[item.index])
                    reasons.append(Reason(statement, amounts[item.index], item.follows_outcome))
                continue
            statement = words.question_statement(layout, question, row, self.describe)
            if inputs := layout.derived.get(items[0].index):
                names = " and ".join(layout.items[i].label.lower() for i in inputs)
                statement = say.WITH_INPUTS(statement=statement, inputs=names)
            follows = any(i.follows_outcome and (not i.option or row[i.index]) for i in items)
            reasons.append(Reason(statement, sum(amounts[i.index] for i in items), follows))
        return sorted(reasons, key=lambda reason: -abs(reason.amount))

    @cached_property
    def ask_next(self) -> Advice:
        """The open questions that are most worth asking."""
        model = self.model
        fitted = model.layout, model.encoder, model.cohort_summary.classes, model.expected_outcome
        if action := self.assessment.action:
            suggestions = deciding_questions(*fitted, self.row, action.threshold)
            return Advice(suggestions, bool(self.assessment.settled[self.position]))
        (moves,) = expected_moves(*fitted, self.row[None])
        return advise(model.layout, moves, prediction_spread(model.card.development.bands))

    @cached_property
    def curves(self) -> tuple[Array, Array, Array]:
        """A forecast's times, and the risk by each for this patient and for the population."""
        times, curves = self.model.curves(np.stack([self.row, self.model.layout.blank()[0]]))
        return times, curves[0, 0], curves[1, 0]

    def over_time(self) -> list[tuple[str, str, str]]:
        """Those curves at round times, in words. An outcome without such times has no rows."""
        rows = []
        for time, duration in self.assessment.wording.marked_times().items():
            times, *curves = self.curves
            patient, population = (words.percent(np.interp(time, times, c)) for c in curves)
            rows.append((duration, patient, population))
        return rows

    def track_record(self) -> str:
        """What happened to the measured people who were given a similar result."""
        model, wording, development = (
            self.model,
            self.assessment.wording,
            self.model.card.development,
        )
        if not development.bands:
            return "This model's file has no record of held-out patients to compare with."
        expected = model.expected_outcome(self.row[None]).item()
        bands = similar_bands(development.bands, expected, model.outcome_type)
        rows, given, seen = pooled(bands, model.outcome_type)
        mean, observed, low, high = (
            wording.sample_mean(value, model.card.outcome_mean)
            for value in (given, seen.value, seen.low, seen.high)
        )
        is_unseen = development.sample.is_unseen
        return (
            f"Among the {rows:,} {'held-out ' if is_unseen else ''}people whose results were "
            f"nearest to this one ({mean} on average), {wording.observed} {observed}"
            f"{wording.by_when} (95% interval {low} to {high})."
        ) + ("" if is_unseen else " The model may have learned from some of these people.")
