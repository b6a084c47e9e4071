"""What is said about an action threshold. `assets/calculator/advice.js` has the same rules."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from clinrisk.assessment import sentences as say
from clinrisk.assessment import words
from clinrisk.assessment.sentences import Sentence
from clinrisk.explain.ask_next import is_askable
from clinrisk.spec.clinical import Action
from clinrisk.spec.schema import Question

if TYPE_CHECKING:
    from clinrisk.models.model import Model

MOST_NAMED = 3


def asking_order(model: "Model") -> list[Question]:
    """The form's questions, with those that matter most on average first.

    Ask next ranks the questions for one patient, which would take too long for a whole file.
    """
    layout, summary = model.layout, model.cohort_summary
    importance = np.zeros(len(layout.items))
    if summary.has_cohort:
        importance = summary.importance[[item.question_index for item in layout.items]]
    for index, inputs in layout.derived.items():
        importance[inputs] = np.maximum(importance[inputs], importance[index])

    def rank(question: Question) -> tuple[bool, float]:
        items = layout.by_question[question.name]
        return not any(map(is_askable, items)), -importance[items[0].index]

    return sorted(layout.schema.asked, key=rank)


@dataclass(frozen=True)
class Advice:
    """For one patient who has a result."""

    action: Action
    risk: float
    is_settled: bool
    # The labels of the open questions in their asking order, and of the doubted answers.
    open_questions: list[str]
    doubted_answers: list[str]

    @property
    def is_above(self) -> bool:
        return self.risk >= self.action.threshold

    @property
    def words(self) -> str:
        """A test that proves needless costs little, so only reassurance waits to be settled."""
        if self.is_above:
            return self.action.above
        return self.action.below if self.is_settled else str(say.NO_ADVICE)

    @property
    def sentences(self) -> dict[str, Sentence]:
        threshold = words.given_percent(self.action.threshold)
        advice = Sentence.of(["", self.words])
        if self.is_settled:
            # Rounded, a risk below the threshold may look the same as the threshold.
            looks_equal = words.percent(self.risk) == words.percent(self.action.threshold)
            below = say.JUST_BELOW if looks_equal else say.BELOW
            side = say.AT_OR_ABOVE if self.is_above else below
            return {"side": side(threshold=threshold), "advice": advice, "status": say.SETTLED()}
        ask = say.ASK_ABOUT(questions="; ".join(self.open_questions[:MOST_NAMED]))
        if self.is_above:
            above = say.AT_OR_ABOVE(threshold=threshold)
            return {"side": above, "advice": advice, "status": say.PROVISIONAL(), "ask": ask}
        if self.doubted_answers:
            check = say.CHECK_ANSWERS(answers="; ".join(self.doubted_answers))
            return {"advice": advice, "status": say.UNSETTLED_BY_DOUBT(), "ask": check}
        return {"advice": advice, "status": say.UNSETTLED(threshold=threshold), "ask": ask}

    @property
    def flag(self) -> str:
        if self.is_settled:
            return ""
        sentences = self.sentences
        return f"{sentences['status']} {sentences['ask']}"
