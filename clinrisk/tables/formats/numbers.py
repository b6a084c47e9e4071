"""Turns columns of text into numbers, whichever decimal mark the file uses."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure, Quoted
from clinrisk.spec.vocabulary import names_code

# Where no question gives a range, a column of at least this many different numbers, each with
# three decimals, is a measurement in a fixed format, such as the pH of blood.
FEWEST_IN_FIXED_FORMAT = 10

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_GROUPING = " \u00a0\u202f'’"
_LIMIT = "[<>≤≥]=? ?"
_UNIT_START = "[ \u00a0\u202f]?/?[A-Za-zµμ%‰°×\\[{]"
_DIGITS = rf"[+\-−]?(?:\d[\d.,{_GROUPING}]*|[.,]\d*)?\d"
_QUALIFIED = rf"(?:{_LIMIT})?{_DIGITS}(?:{_UNIT_START}\S*)?"
_MARKED = re.compile(
    rf"^((?:{_LIMIT})?)([+\-−]?\d*(?:[.,]\d+|[{_GROUPING}]\d{{3}})+)"
    rf"((?:\+|{_UNIT_START}.*| 10[\^*eE⁹³⁶¹].*)?)$"
)

CellTest = Callable[[pd.Series], Array]


def _matches(texts: pd.Series, pattern: str) -> Array:
    return texts.str.fullmatch(pattern).to_numpy(dtype=bool)


def _pattern(decimal: str) -> str:
    mark, other = (r"\.", ",") if decimal == "." else (",", ".")
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+"
    return rf"[+\-−]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+){_EXPONENT}"


@dataclass(frozen=True)
class ColumnRoles:
    """What a model knows of a file's columns, so that no cell's reading depends on other rows.

    The names are `cells.name_key`s. `numbers` are read as numbers however few they hold. `codes`
    keep their spelling, so that 250.10 is not 250.1. `copied` also keep words such as NA, unless
    they have one of the other roles. `plausible` tests which cells a column's question would use.
    """

    numbers: frozenset[str] = frozenset()
    codes: frozenset[str] = frozenset()
    copied: frozenset[str] = frozenset()
    plausible: Mapping[str, CellTest] = field(default_factory=dict)


@dataclass
class _Column:
    """A text column's distinct cells, and which of them hold a number under each decimal mark."""

    name: str
    codes: Array
    texts: pd.Series
    counts: Array
    blank: Array
    # Each cell, or only its number if that has a mark and stands beside a limit or a unit.
    digits: pd.Series
    fits: dict[str, Array]
    bare: Array
    # The numbers with a limit, or with one word that may be a unit.
    qualified: Array

    @classmethod
    def of(cls, column: pd.Series, repeats: Array | None) -> "_Column":
        codes, distinct = pd.factorize(column)
        digits = texts = pd.Series(distinct, dtype="str")
        blank = texts.str.lower().isin(cells.BLANK).to_numpy()
        fits = {mark: _matches(texts, _pattern(mark)) for mark in ".,"}
        bare = fits["."] | fits[","]
        qualified = np.zeros(len(texts), dtype=bool)
        if not (bare | blank).all():
            qualified = ~bare & _matches(texts, _QUALIFIED)
            if (marked := ~bare & _matches(texts, _MARKED.pattern)).any():
                digits = texts.mask(marked, texts[marked].str.extract(_MARKED)[1])
                fits = {mark: _matches(digits, _pattern(mark)) for mark in ".,"}
        counts = np.bincount(codes + 1, repeats, len(texts) + 1)[1:]
        return cls(str(column.name), codes, texts, counts, blank, digits, fits, bare, qualified)

    @property
    def numeric(self) -> Array:
        return self.fits["."] | self.fits[","]

    @property
    def mostly_numbers(self) -> bool:
        numbers = self.bare | self.qualified
        if 2 * self.counts[numbers].sum() < self.counts[~self.blank].sum():
            return False
        # Limits with no measurement among them are the labels of bands.
        only_limits = numbers.any() and _matches(self.texts[numbers], f"{_LIMIT}.*").all()
        return not only_limits and not self._lists_codes()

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
        dot, comma = (self.fits[mark] & (self.bare | self.qualified) for mark in ".,")
        return {mark for mark, only in ((".", dot & ~comma), (",", comma & ~dot)) if only.any()}

    def ambiguous(self, mark: str) -> pd.Series:
        both = self.fits["."] & self.fits[","]
        return self.texts[both][self.digits[both].str.contains(mark, regex=False)]

    def as_text(self, texts: pd.Series) -> pd.Series:
        return pd.Series(texts.mask(self.blank).array.take(self.codes, allow_fill=True))

    def converted(self, decimal: str) -> pd.Series:
        with_comma = self.fits[","] & (~self.fits["."] | (decimal == ","))
        plain = self.digits.str.replace(f"[+{_GROUPING}]", "", regex=True).str.replace("−", "-")
        plain = plain.str.replace(",", "").mask(
            with_comma, plain.str.replace(".", "").str.replace(",", ".")
        )
        if (inside := self.numeric & ~self.bare).any():
            parts = self.texts[inside].str.extract(_MARKED)
            plain = plain.mask(inside, parts[0] + plain[inside] + parts[2])
        if not (self.bare | self.blank).all() or _are_codes(self.name, plain):
            return self.as_text(plain.where(self.numeric, self.texts))
        numbers = plain.where(self.bare).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        if np.isinf(numbers).any():
            return self.as_text(plain)
        values = np.r_[numbers, np.nan][self.codes]
        whole = (np.abs(values) < 1e15).all() and (values == values.round()).all()
        return pd.Series(values.astype(np.int64) if whole else values)


def _are_codes(name: str, numbers: pd.Series) -> bool:
    """Whether floats would spoil these: by leading zeros, length, or 250.10 beside 250.1."""
    if _matches(numbers, r"0\d+(?:\.\d+)?|\d{16,}").any():
        return True
    if names_code(name) and _matches(numbers, r"\d+\.\d*0").any():
        return True
    padded = numbers[_matches(numbers, r"\d+\.\d*[1-9]0+")]
    return bool(len(padded)) and bool(numbers.isin(padded.str.rstrip("0")).any())


def convert_columns(
    table: Mapping[str, pd.Series],
    decimal: str | None,
    notes: list[str],
    wanted: list[str],
    repeats: Mapping[str, Array] | None = None,
    roles: ColumnRoles | None = None,
) -> dict[str, pd.Series]:
    """Columns of numbers become numeric. One with any other cell stays text, with decimal points.

    Only the `wanted` columns are returned, but all of them help to settle the decimal mark.
    `repeats` gives frequency weights, for columns that hold only their distinct cells.
    """
    roles = roles or ColumnRoles()
    columns = {
        name: _Column.of(column, repeats[name] if repeats else None)
        for name, column in table.items()
    }
    numeric = {
        name
        for name, column in columns.items()
        if cells.name_key(name) in roles.numbers or column.mostly_numbers
    }
    in_file = set().union(*(columns[name].marks() for name in numeric))
    converted = {}
    for name in wanted:
        column, key = columns.pop(name), cells.name_key(name)
        if key in roles.copied and key not in roles.numbers | roles.codes:
            converted[name] = table[name].reset_index(drop=True)
        elif name not in numeric or key in roles.codes:
            converted[name] = column.as_text(column.texts)
        else:
            mark = decimal or _decimal_mark(column, in_file, notes, roles.plausible.get(key))
            converted[name] = column.converted(mark)
    return converted


def _may_be_thousands(column: _Column, dots: pd.Series, plausible: CellTest | None) -> pd.Series:
    """Those of the cells such as 1.200 that could as well be 1200."""
    if plausible:
        return dots[plausible(dots) & plausible(dots.str.replace(".", "", n=1))]
    is_fixed_format = FEWEST_IN_FIXED_FORMAT <= len(dots) == column.numeric.sum()
    return dots[:0] if is_fixed_format or names_code(column.name) else dots


def _decimal_mark(
    column: _Column, in_file: set[str], notes: list[str], plausible: CellTest | None
) -> str:
    in_column = column.marks()
    if len(in_column) == 1:
        return next(iter(in_column))
    commas, dots = column.ambiguous(","), column.ambiguous(".")
    if not in_file and not dots.empty:
        dots = _may_be_thousands(column, dots, plausible)
    if commas.empty and (dots.empty or in_file == {"."}):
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
        Quoted(f"'{text}'", "A number"),
        f" in column '{column.name}' is ambiguous: its mark could be a decimal mark or a "
        "thousands separator. Say whether the decimal mark is a comma",
        Cure("decimal", "comma"),
        " or a point",
        Cure("decimal", "point"),
        ".",
    )
