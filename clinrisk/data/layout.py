"""The columns of an answer matrix.

Every number, choice and checkbox option is one *item*, and one column of a float matrix: the
number in the schema's unit, the index of the level, or 1 and 0 for ticked and unticked.
NaN is unknown. So unknown, "none of these" and zero stay three different things.
"""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.outcomes import outcome_type_of
from clinrisk.spec.concepts import PEER_CONCEPTS
from clinrisk.spec.schema import (
    METRES_PER_UNIT,
    Checkboxes,
    Choice,
    Number,
    Option,
    Question,
    Schema,
)


@dataclass(frozen=True)
class Item:
    index: int
    question: Question
    question_index: int
    option: Option | None = None

    @property
    def column(self) -> str:
        if isinstance(self.question, Checkboxes) and self.option:
            return self.question.option_column(self.option)
        return self.question.source

    @property
    def label(self) -> str:
        return (self.option or self.question).short_text

    @property
    def follows_outcome(self) -> bool:
        return self.question.follows_outcome or bool(self.option and self.option.follows_outcome)

    @property
    def expected(self) -> str:
        """The expected direction. An option that states no direction takes its group's."""
        return (self.option and self.option.expected) or self.question.expected

    @property
    def categories(self) -> list[str]:
        """The name of each value that a choice or an option can take; none for a number."""
        if isinstance(self.question, Choice):
            return [level.label for level in self.question.levels]
        return ["No", "Yes"] if self.option else []


class Layout:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.outcome_type = outcome_type_of(schema.outcome)
        self.items: list[Item] = []
        # Each question's columns of the answer matrix.
        self.spans: dict[str, slice] = {}
        for position, question in enumerate(schema.questions):
            options = question.options if isinstance(question, Checkboxes) else (None,)
            start = len(self.items)
            for option in options:
                self.items.append(Item(len(self.items), question, position, option))
            self.spans[question.name] = slice(start, len(self.items))
        self.by_question = {name: self.items[span] for name, span in self.spans.items()}
        self.numbers = [i.index for i in self.items if isinstance(i.question, Number)]
        self.choices = [i.index for i in self.items if isinstance(i.question, Choice)]
        self.options = [i.index for i in self.items if i.option]
        self.derived = {
            item.index: [self.by_question[name][0].index for name in item.question.derived.inputs]
            for item in self.items
            if isinstance(item.question, Number) and item.question.derived
        }
        self.asked = [item for item in self.items if item.index not in self.derived]
        # The items that define a patient's peers.
        self.is_age_or_sex = np.array([i.question.concept in PEER_CONCEPTS for i in self.items])

    def blank(self, rows: int = 1) -> Array:
        return np.full((rows, len(self.items)), np.nan, dtype=np.float32)

    def derive(self, answers: Array) -> None:
        """Fill in the derived numbers from their inputs."""
        for index, (height, weight) in self.derived.items():
            question = self.items[height].question
            assert isinstance(question, Number)
            metres = answers[:, height] * METRES_PER_UNIT[question.unit]
            with np.errstate(all="ignore"):
                answers[:, index] = answers[:, weight] / metres**2

    def questions_answered(self, answers: Array) -> Array:
        """For each row, how many of the form's questions have any answer."""
        count = np.zeros(len(answers), dtype=np.int32)
        for question in self.schema.asked:
            count += ~np.isnan(answers[:, self.spans[question.name]]).all(axis=1)
        return count
