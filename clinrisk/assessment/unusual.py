"""Finds the answers of which the training data says little or nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinrisk.assessment import sentences, words
from clinrisk.base.arrays import Array
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Item, Layout
from clinrisk.data.problems import Problem
from clinrisk.data.reading.numbers import as_written, with_unit
from clinrisk.spec.card import SMALLEST_GROUP
from clinrisk.spec.schema import Number
from clinrisk.tables.columns import Columns

RARE = f"{SMALLEST_GROUP} people in the training data gave"


def rare_flag(item: Item, level: int) -> str:
    return f"under {RARE} the answer '{item.categories[level]}'"


def rare_sentence(item: Item, level: int) -> str:
    return f"{words.statement(item, level)}. Under {RARE} this answer."


def flag_name(item: Item) -> str:
    return item.column if item.option else item.question.name


@dataclass(frozen=True)
class Unusual:
    """The rows with one rare level of an item, or with a number past one edge of the data."""

    item: Item
    rows: Array
    # The rare level, or the edge as which the numbers count.
    value: float

    def sentence(self, answer: float, describe: words.Describe) -> str:
        if not isinstance(self.item.question, Number):
            return rare_sentence(self.item, int(self.value))
        return sentences.UNUSUAL_NUMBER(
            statement=sentences.STATEMENT(
                label=self.item.label, answer=describe(self.item, answer)
            ),
            reason=sentences.BEYOND_THE_DATA(edge=describe(self.item, self.value)),
        )

    def as_problem(self, answers: Array, table: pd.DataFrame | None) -> Problem:
        item, question = self.item, self.item.question
        if isinstance(question, Number):
            column = None if question.derived or table is None else Columns(table).get(item.column)
            written = as_written(question, answers[:, item.index], self.rows, column)
            reasons = (
                written + f" {sentences.BEYOND_THE_DATA(edge=with_unit(question, self.value))}"
            )
        else:
            reasons = np.full(len(self.rows), rare_flag(item, int(self.value)), dtype=object)
        return Problem(flag_name(item), self.rows, reasons)


def find_unusual(
    layout: Layout, encoder: Encoder, rare_levels: Array, answers: Array
) -> Iterator[Unusual]:
    """In the form's order. `rare_levels` has a row for each pair of an item and a rare level."""
    for item in layout.items:
        column = answers[:, item.index]
        if isinstance(item.question, Number):
            knots = encoder.scales[item.index].knots
            low, high = knots[0], knots[-1]
            masks = [(low, column < np.float32(low)), (high, column > np.float32(high))]
        else:
            levels = rare_levels[rare_levels[:, 0] == item.index, 1]
            masks = [(level, column == level) for level in levels.tolist()]
        for value, mask in masks:
            if len(rows := np.flatnonzero(mask)):
                yield Unusual(item, rows, value)
