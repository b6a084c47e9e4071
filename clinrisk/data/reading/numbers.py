"""Reads the cells of a number question, each in its own unit and perhaps at a limit."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import shorten
from clinrisk.data.problems import Problem, problems_of_cells
from clinrisk.spec.schema import Number
from clinrisk.spec.units import convert, find_unit, subject_of, unit_of
from clinrisk.tables.columns import LARGEST_NUMBER, Factorized, parse_numbers
from clinrisk.tables.quantities import parse_quantity

# Keeps a value on a limit inside it after a change of unit or precision.
SLACK = 1e-6


@dataclass
class Reading:
    """A value for each row, and the cells to flag.

    `problems` became unknown, `limits` were read at a limit such as <5, and `pooled` went to a
    catch-all level.
    """

    values: Array
    problems: list[Problem] = field(default_factory=list)
    limits: list[Problem] = field(default_factory=list)
    pooled: list[Problem] = field(default_factory=list)


class _Meaning(NamedTuple):
    value: float = math.nan
    problem: str = ""
    limit: str = ""


def read_numbers(question: Number, column: pd.Series, *, banded: bool = False) -> Reading:
    """If the numbers will be `banded`, "<5" is just under 5, so that it takes the lower band."""
    reader = _CellReader(question, banded)
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        reading = reader.read_numeric(column)
    else:
        distinct = Factorized.of(column)
        values, problems, limits = zip(
            *map(reader.meaning, distinct.values, distinct.keys), strict=True
        )
        reading = Reading(
            np.array(values)[distinct.row_codes],
            problems_of_cells(question.name, problems, distinct.row_codes),
            problems_of_cells(question.name, limits, distinct.row_codes),
        )
    for problem in implausible(question, reading.values, column):
        reading.values[problem.rows] = np.nan
        reading.problems.append(problem)
    return reading


class _CellReader:
    def __init__(self, question: Number, banded: bool) -> None:
        self.question, self.banded = question, banded
        self.unit, self.subject = unit_of(question), subject_of(question)
        self.takes_percent = not self.unit or (self.unit != "%" and self.unit.startswith("%"))
        self.missing = cells.missing_keys(question.missing)
        self.recode = {cells.key(code): value for code, value in question.recode.items()}

    def read_numeric(self, column: pd.Series) -> Reading:
        raw, infinite = parse_numbers(column, self.question.missing)
        with np.errstate(over="ignore"):
            values = raw * self.question.scale
        if self.recode:
            recoded = Factorized.of(column).spread(lambda key: self.recode.get(key, np.nan))
            values = np.where(np.isnan(recoded), values, recoded)
        reasons = ["", "'inf' is not a number"]
        return Reading(values, problems_of_cells(self.question.name, reasons, infinite.astype(int)))

    def meaning(self, cell: str, key: str) -> _Meaning:
        if key in self.recode:
            return _Meaning(self.recode[key])
        if key in self.missing:
            return _Meaning()
        if cell.isascii() and "%" not in cell and (plain := cells.number(key)) is not None:
            return _Meaning(plain * self.question.scale)
        if cells.loose_key(cell) in cells.STATED_UNKNOWN | cells.DASHES:
            return _Meaning()
        quoted = f"'{shorten(cell)}'"
        if not (quantity := parse_quantity(cell)):
            return _Meaning(problem=f"{quoted} is not a number")
        # A question without a unit takes "45%" as 45, since no conversion could be meant.
        if not quantity.unit or (quantity.unit == "%" and self.takes_percent):
            code = cells.key(quantity.value)
            if not quantity.limit and (code in self.missing or code in self.recode):
                return _Meaning(self.recode.get(code, math.nan))
            value: float | None = quantity.value * self.question.scale
        else:
            value = convert(quantity.value, quantity.unit, self.unit, self.subject)
        if value is None:
            return _Meaning(problem=f"{quoted} {self._why_unconverted(quantity.unit)}")
        return self._at_limit(quoted, value, quantity.limit) if quantity.limit else _Meaning(value)

    def _why_unconverted(self, unit: str) -> str:
        if self.unit:
            return f"can't be converted to {self.unit}"
        if find_unit(unit):
            return "has a unit and the question has none: give the number as in the training data"
        return "is not a number"

    def _at_limit(self, quoted: str, value: float, limit: str) -> _Meaning:
        low, high = _bounds(self.question)
        # "<3" is read as 5 if the question's lowest value is 5, since the patient is still extreme.
        value = max(value, low) if limit.startswith("<") else min(value, high)
        if len(outside_range(self.question, np.array([value]))):
            return _Meaning(value)
        note = f"{quoted} was read as {with_unit(self.question, value)}"
        if self.banded and limit == "<":
            value = float(np.nextafter(np.float32(value), np.float32(-np.inf)))
        return _Meaning(value, limit=note)


def _bounds(question: Number) -> tuple[float, float]:
    low = -LARGEST_NUMBER if question.min is None else max(question.min, -LARGEST_NUMBER)
    return low, LARGEST_NUMBER if question.max is None else min(question.max, LARGEST_NUMBER)


def accepted_bounds(question: Number) -> tuple[float, float]:
    """The plausible range, widened by what rounding or a change of unit may add."""
    low, high = _bounds(question)
    return low - abs(low) * SLACK, high + abs(high) * SLACK


def outside_range(question: Number, values: Array) -> Array:
    low, high = accepted_bounds(question)
    return np.flatnonzero((values < low) | (values > high))


def implausible(question: Number, values: Array, column: pd.Series | None = None) -> list[Problem]:
    """The problem, if any, of the values outside the question's range."""
    if not len(rows := outside_range(question, values)):
        return []
    reason = f" is implausible, expected {plausible_range(question)}"
    return [Problem(question.name, rows, as_written(question, values, rows, column) + reason)]


def as_written(question: Number, values: Array, rows: Array, column: pd.Series | None) -> Array:
    """Some rows' numbers for a message: as in the file's `column`, and converted if they were."""
    numbers, digits = values[rows], 3 if question.derived else 6
    if column is None:
        return np.array([f"{value:.{digits}g}" for value in numbers.tolist()], dtype=object)
    distinct = Factorized.of(column.iloc[rows])
    codes, first, positions = np.unique(distinct.row_codes, return_index=True, return_inverse=True)

    def worded(cell: str, value: float) -> str:
        plain = cells.number(cell)
        if plain is not None and math.isclose(plain, value, rel_tol=SLACK):
            return f"{value:.{digits}g}"
        quantity = parse_quantity(cell)
        if quantity and math.isclose(quantity.value, value, rel_tol=SLACK):
            return shorten(cell)
        written = shorten(cell) if plain is None else f"{plain:.6g}"
        return f"{written} ({with_unit(question, value)})"

    texts = [
        worded(distinct.values[c], float(v)) for c, v in zip(codes, numbers[first], strict=True)
    ]
    return np.array(texts, dtype=object)[positions]


def with_unit(question: Number, value: float) -> str:
    return f"{value:.5g} {question.unit}".strip()


def plausible_range(question: Number) -> str:
    unit = f" {question.unit}" if question.unit else ""
    low, high = _bounds(question)
    if question.min is not None and question.max is not None:
        return f"{low:g} to {high:g}{unit}"
    return f"at least {low:g}{unit}" if question.min is not None else f"at most {high:g}{unit}"
