"""The one reader of numbers in a column: a question's, an outcome's, a time's or a score's."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Count, Cure, Notice, Quoted
from clinrisk.spec.schema import Choice, Number, Schema
from clinrisk.spec.units import convert, find_unit, subject_of, unit_in_name, unit_of
from clinrisk.tables.columns import Factorized, codes_in
from clinrisk.tables.quantities import commonest_unit, parse_quantity

NOT_A_NUMBER = "is not a number"
# The role, in a `Cure`, of a column that is neither a question nor the outcome's.
OTHER_COLUMN = "other column"


class Amount(NamedTuple):
    """What one cell means. `limit` and `unit` are as written, and `value` is converted."""

    value: float = math.nan
    # Why the cell can't be read, in words that follow the cell's text.
    problem: str = ""
    limit: str = ""
    unit: str = ""

    @property
    def inside_limit(self) -> float:
        """The value, moved off a strict limit: >90 is just over 90."""
        way = {">": math.inf, "<": -math.inf}.get(self.limit)
        return math.nextafter(self.value, way) if way else self.value


@dataclass(frozen=True)
class Amounts:
    """A column's numbers, with NaN where a cell is missing or unreadable.

    `texts` and `meanings` have an entry for each distinct cell, which `row_codes` point to. All
    the plain numbers of a typed column share one entry.
    """

    values: Array
    texts: list[str]
    meanings: list[Amount]
    row_codes: Array

    def rows(self, test: Callable[[Amount], object]) -> Array:
        """A mask of the rows whose cell passes the test."""
        return np.array([bool(test(meaning)) for meaning in self.meanings])[self.row_codes]

    @property
    def unreadable(self) -> Array:
        return self.rows(lambda amount: amount.problem)

    @property
    def inside_limits(self) -> Array:
        inside = np.array([meaning.inside_limit for meaning in self.meanings])[self.row_codes]
        return np.where(self.rows(lambda amount: amount.limit), inside, self.values)

    def written(self, rows: Array) -> list[str]:
        """The distinct cells in a mask of rows, as they are written."""
        codes = pd.unique(self.row_codes[rows])
        return [self.texts[code] or f"{self.values[rows][0]:g}" for code in codes]

    def quoted(self, rows: Array) -> Notice:
        cells_there = Quoted(listing(self.written(rows)), "other values")
        return Notice(cells_there, f" (first in row {rows.argmax() + 1})")

    def refuse(self, rows: Array, name: str, expected: str) -> None:
        """Refuse a mask of rows, if it has any. `expected` says what the column should hold."""
        if rows.any():
            raise ClinriskError(
                f"{expected}, but holds ",
                self.quoted(rows),
                ". Correct those cells, or declare a code for unknown",
                Cure("missing", self.written(rows)[0], name, OTHER_COLUMN),
                ".",
            )

    def limit_notes(self, name: str, used: Array) -> list[str]:
        """A warning if any `used` row has a cell such as >60."""
        if not (limited := used & self.rows(lambda amount: amount.limit)).any():
            return []
        count, example = Count(int(limited.sum()), "cell"), self.written(limited)[0]
        return [
            Notice(f"{name}: ", count, " read at the limit", Quoted(f", such as '{example}'"), ".")
        ]


@dataclass(frozen=True)
class AmountReader:
    """Reads cells such as `82`, `180 lb`, `<50` and `Unknown` as numbers in one unit.

    A `unit` of None stands for the column's own. `subject` is the column's wording, which may name
    an analyte. `scale` applies to plain numbers, and `recode` gives the numbers that codes mean.
    """

    unit: str | None = None
    subject: str = ""
    missing: tuple[str, ...] = ()
    scale: float = 1.0
    recode: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of_question(cls, question: Number) -> Self:
        unit, subject = unit_of(question), subject_of(question)
        return cls(unit, subject, question.missing, question.scale, question.recode)

    @classmethod
    def of_column(cls, schema: Schema, name: str) -> Self:
        """A column's numbers on the file's own scale, with what a schema knows of that column."""
        key = cells.name_key(name)
        for question in schema.asked:
            numbers = question.bands if isinstance(question, Choice) else question
            if cells.name_key(question.source) == key and isinstance(question, Number | Choice):
                unit = unit_of(question) if getattr(numbers, "scale", 0) == 1 else ""
                return cls(unit or None, subject_of(question), question.missing)
        outcome = schema.outcome
        if key in map(cells.name_key, outcome.columns[1:]):
            return cls(outcome.time_unit or None, missing=outcome.follow_up_missing)
        listed = [codes for n, codes in schema.missing.items() if cells.name_key(n) == key]
        return cls(missing=tuple(code for codes in listed for code in codes))

    def read(self, column: pd.Series) -> Amounts:
        missing = cells.missing_keys(codes_in(column, self.missing))
        if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
            return self._read_typed(column, missing)
        distinct = Factorized.of(column)
        unit = own_unit(column, distinct) if self.unit is None else self.unit
        codes = dict.fromkeys(missing, math.nan) | self._recode
        subject = self.subject or str(column.name)
        meanings = [
            self._meaning(cell, key, unit, subject, codes)
            for cell, key in zip(distinct.values, distinct.keys, strict=True)
        ]
        values = np.array([meaning.value for meaning in meanings])[distinct.row_codes]
        return Amounts(values, distinct.values, meanings, distinct.row_codes)

    @property
    def _recode(self) -> dict[str, float]:
        return {cells.key(code): value for code, value in self.recode.items()}

    def _read_typed(self, column: pd.Series, missing: frozenset[str]) -> Amounts:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        infinite = np.isinf(values)
        codes = [code for code in map(cells.number, missing) if code is not None]
        values[infinite | np.isin(values, codes)] = np.nan
        with np.errstate(over="ignore"):
            values *= self.scale
        if recode := self._recode:
            recoded = Factorized.of(column).spread(lambda key: recode.get(key, np.nan))
            values = np.where(np.isnan(recoded), values, recoded)
        meanings = [Amount(), Amount(problem=NOT_A_NUMBER)]
        return Amounts(values, ["", "inf"], meanings, infinite.astype(int))

    def _meaning(
        self, cell: str, key: str, unit: str, subject: str, codes: Mapping[str, float]
    ) -> Amount:
        if key in codes:
            return Amount(codes[key])
        if cell.isascii() and "%" not in cell and (plain := cells.number(key)) is not None:
            return Amount(plain * self.scale)
        if cells.loose_key(cell) in cells.STATED_UNKNOWN | cells.DASHES:
            return Amount()
        if not (quantity := parse_quantity(cell)):
            return Amount(problem=NOT_A_NUMBER)
        # A column without a unit takes "45%" as 45, since no conversion could be meant.
        takes_percent = not unit or (unit != "%" and unit.startswith("%"))
        if not quantity.unit or (quantity.unit == "%" and takes_percent):
            if not quantity.limit and (code := cells.key(quantity.value)) in codes:
                return Amount(codes[code])
            value: float | None = quantity.value * self.scale
        else:
            value = convert(quantity.value, quantity.unit, unit, subject)
        if value is None:
            return Amount(problem=_why_unconverted(quantity.unit, unit))
        return Amount(value, limit=quantity.limit, unit=quantity.unit)


def own_unit(column: pd.Series, distinct: Factorized | None = None) -> str:
    """The unit that ends a column's name, or else the unit that most of its cells have."""
    if (named := unit_in_name(str(column.name))) or pd.api.types.is_numeric_dtype(column):
        return named
    distinct = distinct or Factorized.of(column)
    return commonest_unit(dict(zip(distinct.values, distinct.counts.tolist(), strict=True)))


def _why_unconverted(written: str, unit: str) -> str:
    if unit:
        return f"can't be converted to {unit}"
    if find_unit(written):
        return "has a unit and the question has none: give the number as in the training data"
    return NOT_A_NUMBER


def with_unit(column: pd.Series, unit: str, missing: tuple[str, ...]) -> Array:
    """The column's cells, with a unit written after each number that has none."""
    distinct, codes = Factorized.of(column), set(map(cells.key, codes_in(column, missing)))
    texts = []
    for cell, key in zip(distinct.values, distinct.keys, strict=True):
        quantity = parse_quantity(cell)
        is_bare = quantity and not quantity.unit and key not in codes
        texts.append(f"{cell} {unit}" if is_bare else cell)
    return np.array(texts, dtype=object)[distinct.row_codes]
