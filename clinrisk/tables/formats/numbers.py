"""Turns columns of text into numbers, whichever decimal mark the file uses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_GROUPING = " \u00a0\u202f'’"


def _pattern(decimal: str) -> str:
    mark, other = (r"\.", ",") if decimal == "." else (",", ".")
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+"
    return rf"[+\-−]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+){_EXPONENT}"


def _shared_unit(texts: pd.Series) -> str | None:
    """The unit after every number, if there are too many numbers for them to be levels."""
    if len(texts) < 10 or not (
        first := re.fullmatch(r"-?[\d.,]+ ?([^\d\s.,+][^\s]{0,11})", texts.iloc[0])
    ):
        return None
    return first[1] if texts.str.fullmatch(rf"-?[\d.,]+ ?{re.escape(first[1])}").all() else None


@dataclass
class _Column:
    """A text column's distinct cells, and which of them are numbers under each decimal mark."""

    name: str
    codes: Array
    texts: pd.Series
    counts: Array
    blank: Array
    fits: dict[str, Array]

    @classmethod
    def of(cls, column: pd.Series, notes: list[str], repeats: Array | None) -> "_Column":
        codes, distinct = pd.factorize(column)
        texts = pd.Series(distinct, dtype="str")
        blank = texts.str.lower().isin(cells.BLANK).to_numpy()
        if unit := _shared_unit(texts[~blank]):
            texts = texts.str.removesuffix(unit).str.rstrip()
            notes.append(
                f"Every cell of '{column.name}' ends in '{unit}', which was taken as a unit."
            )
        fits = {mark: texts.str.fullmatch(_pattern(mark)).to_numpy(dtype=bool) for mark in ".,"}
        counts = np.bincount(codes + 1, repeats, len(texts) + 1)[1:]
        return cls(str(column.name), codes, texts, counts, blank, fits)

    @property
    def numeric(self) -> Array:
        return self.fits["."] | self.fits[","]

    @property
    def mostly_numbers(self) -> bool:
        enough = 2 * self.counts[self.numeric].sum() >= self.counts[~self.blank].sum()
        return bool(enough) and not self._lists_codes()

    def _lists_codes(self) -> bool:
        """Whether "1,3" is options 1 and 3 of a checkbox question, not a decimal."""
        with_comma = self.texts[self.texts.str.contains(",", regex=False)]
        if with_comma.empty or not with_comma.str.fullmatch(r"\d{1,2}(, ?\d{1,2})+").all():
            return False
        if (with_comma.str.count(",") > 1).any():
            return True
        pairs = [tuple(map(int, text.split(","))) for text in with_comma]
        alone = set(self.texts)
        return len(pairs) > 1 and all(a < b and {str(a), str(b)} <= alone for a, b in pairs)

    def marks(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        dot, comma = self.fits["."], self.fits[","]
        return {mark for mark, only in ((".", dot & ~comma), (",", comma & ~dot)) if only.any()}

    def ambiguous(self, mark: str) -> pd.Series:
        both = self.texts[self.fits["."] & self.fits[","]]
        return both[both.str.contains(mark, regex=False)]

    def as_text(self, texts: pd.Series) -> pd.Series:
        return pd.Series(texts.mask(self.blank).array.take(self.codes, allow_fill=True))

    def converted(self, decimal: str) -> pd.Series:
        with_comma = self.fits[","] & (~self.fits["."] | (decimal == ","))
        plain = self.texts.str.replace(f"[+{_GROUPING}]", "", regex=True).str.replace("−", "-")
        plain = plain.str.replace(",", "").mask(
            with_comma, plain.str.replace(".", "").str.replace(",", ".")
        )
        # Leading zeros and very long integers are identifiers, which a number would spoil.
        identifiers = self.texts.str.fullmatch(r"0\d+|\d{16,}").any()
        if identifiers or not (self.numeric | self.blank).all():
            return self.as_text(plain.where(self.numeric, self.texts))
        numbers = (
            plain.where(self.numeric).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        )
        values = np.r_[numbers, np.nan][self.codes]
        whole = (np.abs(values) < 1e15).all() and (values == values.round()).all()
        return pd.Series(values.astype(np.int64) if whole else values)


def convert_columns(
    table: Mapping[str, pd.Series],
    decimal: str | None,
    notes: list[str],
    wanted: list[str],
    repeats: Mapping[str, Array] | None = None,
) -> dict[str, pd.Series]:
    """Columns of numbers become numeric. One with any other cell stays text, with decimal points.

    Only the `wanted` columns are returned, but all of them help to settle the decimal mark.
    `repeats` gives frequency weights, for columns that hold only their distinct cells.
    """
    columns = {
        name: _Column.of(column, notes, repeats[name] if repeats else None)
        for name, column in table.items()
    }
    numeric = {name for name, column in columns.items() if column.mostly_numbers}
    in_file = set().union(*(columns[name].marks() for name in numeric))
    converted = {}
    for name in wanted:
        column = columns.pop(name)
        if name not in numeric:
            converted[name] = column.as_text(column.texts)
        else:
            converted[name] = column.converted(decimal or _decimal_mark(column, in_file, notes))
    return converted


def _decimal_mark(column: _Column, in_file: set[str], notes: list[str]) -> str:
    own = column.marks()
    if len(own) == 1:
        return next(iter(own))
    commas, dots = column.ambiguous(","), column.ambiguous(".")
    if commas.empty and (dots.empty or "," not in in_file):
        return "."
    text = (dots if commas.empty else commas).iloc[0]
    if len(in_file) == 1:
        mark = next(iter(in_file))
        if mark not in text:
            notes.append(
                f"In '{column.name}', the mark before three digits was read as a thousands "
                f"separator, since other columns have '{mark}' as their decimal mark."
            )
        return mark
    raise ClinriskError(
        f"'{text}' in column '{column.name}' is ambiguous: its mark could be a decimal mark or a "
        "thousands separator. Choose the decimal mark with --decimal comma or --decimal point."
    )
