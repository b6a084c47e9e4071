"""Finding a table's columns, and reading each one's distinct values once."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing, nearest
from clinrisk.base.seals import ToKey, is_sealed, unsealed
from clinrisk.spec.units import convert
from clinrisk.tables.quantities import parse_quantity

UNREADABLE = -1.0
# Beyond this a value is a code or an error in any unit, and float32 sums would overflow.
LARGEST_NUMBER = 1e18


@dataclass
class Factorized:
    """A column as its distinct values. The last value is the empty cell."""

    values: list[str]
    row_codes: Array

    @classmethod
    def of(cls, column: pd.Series) -> "Factorized":
        try:
            codes, values = pd.factorize(column)
        except TypeError:
            codes, values = pd.factorize(column.astype("str"))
        codes[codes < 0] = len(values)
        # Iterating the numpy array keeps a float32 0.1 as "0.1".
        return cls([*map(cells.tidy, np.asarray(values)), ""], codes)

    @cached_property
    def keys(self) -> list[str]:
        return [cells.key(value) for value in self.values]

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.row_codes, minlength=len(self.values))

    @cached_property
    def is_blank(self) -> Array:
        """For each distinct value, whether it is a blank, such as "" or NA."""
        return np.array([key in cells.BLANK for key in self.keys])

    def rows_with(self, keys: Container[str]) -> Array:
        """A mask of the rows whose cell has one of these keys."""
        return np.array([key in keys for key in self.keys])[self.row_codes]

    def spread(self, meaning: Callable[[str], float]) -> Array:
        """Apply a function of a cell's key to every row."""
        return np.array([meaning(key) for key in self.keys], dtype=np.float64)[self.row_codes]


def codes_in(
    column: pd.Series, codes: Iterable[str], to_key: ToKey = cells.loose_key
) -> tuple[str, ...]:
    """The codes, followed by the column's values that any sealed code stands for."""
    codes = tuple(codes)
    if not any(map(is_sealed, codes)):
        return codes
    return unsealed(codes, Factorized.of(column).values, to_key)


class Columns:
    """A table's columns by name, whatever their case or spacing."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(table.columns):
            self._positions.setdefault(cells.name_key(name), []).append(position)

    def __contains__(self, name: str) -> bool:
        return cells.name_key(name) in self._positions

    def get(self, name: str, role: str = "column") -> pd.Series:
        positions = self._positions.get(cells.name_key(name), [])
        if len(positions) > 1:
            positions = [p for p in positions if self.table.columns[p] == name]
            if len(positions) != 1:
                raise ClinriskError(f"Several columns are named '{name}'. Rename all but one.")
        if not positions:
            names = [str(column) for column in self.table.columns]
            close = nearest(name, names)
            hint = f"Did you mean '{close}'?" if close else f"It has {listing(names, 12)}."
            raise ClinriskError(f"The table has no {role} '{name}'. {hint}")
        return self.table.iloc[:, positions[0]]


def parse_numbers(
    column: pd.Series, missing: tuple[str, ...], unit: str | None = None, subject: str = ""
) -> tuple[Array, Array]:
    """A column's numbers (NaN where missing or unreadable), and which cells were unreadable.

    Given the column's `unit`, which may be "", a cell may also have a limit or a unit of its own.
    `subject` is the column's wording, which may name an analyte.
    """
    missing = codes_in(column, missing)
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        values = column.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        unreadable = np.isinf(values)
        codes = [code for code in map(cells.number, missing) if code is not None]
        values[unreadable | np.isin(values, codes)] = np.nan
        return values, unreadable
    blank = cells.missing_keys(missing)

    def meaning(cell: str, key: str) -> float:
        if key in blank:
            return np.nan
        value = cells.number(key)
        if value is None and unit is not None and (quantity := parse_quantity(cell)):
            value = quantity.value
            if quantity.unit:
                value = convert(value, quantity.unit, unit, subject)
        return np.inf if value is None else value

    distinct = Factorized.of(column)
    values = np.array(list(map(meaning, distinct.values, distinct.keys)))[distinct.row_codes]
    unreadable = np.isinf(values)
    values[unreadable] = np.nan
    return values, unreadable


def with_synonyms(meanings: dict[str, float], present: list[str]) -> dict[str, float]:
    """Let Y, TRUE and so on stand for a declared Yes, and likewise for No."""
    # 1 means yes only beside 0. In a column of 1 and 2, either number may mean yes.
    binary = {key for key in present if cells.number(key) is not None} <= {"0", "1"}
    binary &= not any(cells.number(key) is not None for key in meanings)
    widened = dict(meanings)
    for words, digit in ((cells.YES, "1"), (cells.NO, "0")):
        declared = {meanings[word] for word in words if word in meanings}
        if len(declared) == 1:
            widened = dict.fromkeys(words | {digit} if binary else words, declared.pop()) | widened
    return widened
