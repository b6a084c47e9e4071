"""A column's answers, counted once each however they are spelled."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.cells import UNKNOWN_ANSWERS
from clinrisk.spec.vocabulary import in_order
from clinrisk.tables.amounts import AmountReader
from clinrisk.tables.codebook import ColumnInfo, spellings
from clinrisk.tables.columns import Factorized, codes_in
from clinrisk.tables.formats import redcap
from clinrisk.tables.quantities import commonest_unit, is_number

# A column with more distinct values than this is a measurement, an identifier or free text.
MOST_LEVELS = 1_000
_PLUS = re.compile(r"\++|[1-4]\+|±|\+/?-|trace|pos|positive")


@dataclass
class ColumnProfile:
    name: str
    column: pd.Series
    info: ColumnInfo
    declared_missing: Sequence[str] = ()
    # Each row's patient id, where patients repeat.
    patients: pd.Series | None = None

    def codes_of(self, values: Iterable[str]) -> tuple[str, ...]:
        """Every way in which a file may write these values: as a label, and as its code."""
        return tuple(dict.fromkeys(c for value in values for c in spellings(self.info, value)))

    def labels(self) -> list[str]:
        """The answers in their natural order, each under its label if the codebook has one."""
        return list(dict.fromkeys(spellings(self.info, x)[0] for x in in_order(list(self.levels))))

    @cached_property
    def frequencies(self) -> pd.Series:
        """The count of each value as stored, most common first."""
        counts = self.column.astype("str") if self.column.dtype == object else self.column
        counts = counts.value_counts()
        return counts[counts > 0]

    @property
    def filled(self) -> int:
        return int(self.frequencies.sum())

    @cached_property
    def _common(self) -> list[tuple[str, str, int]]:
        """The key, text and count of the commoner values, which is all of them for a choice."""
        top = self.frequencies.head(5 * MOST_LEVELS)
        values = Factorized.of(top.index.to_series())
        return list(zip(values.keys, values.values, top.tolist(), strict=False))

    @cached_property
    def missing(self) -> tuple[str, ...]:
        """The values that stand for "not known", beyond a blank."""
        labels = self.info.get("value_labels", {})
        keys = {key for key, _, _ in self._common} | set(map(cells.key, labels.values()))
        unknown = _unknown_keys(keys - cells.BLANK, set(map(cells.key, labels)))
        stated = [text for key, text, _ in self._common if key in unknown]
        stated += [code for code, label in labels.items() if cells.key(label) in unknown]
        codes = [
            c for value in (*self.declared_missing, *stated) for c in spellings(self.info, value)
        ]
        return tuple({cells.key(code): code for code in reversed(codes)}.values())[::-1]

    @cached_property
    def _answers(self) -> list[tuple[str, str, int]]:
        """The entries of `_common` that are neither blank nor a missing code."""
        absent = cells.missing_keys(codes_in(self.column, self.missing))
        return [(key, text, count) for key, text, count in self._common if key not in absent]

    @cached_property
    def levels(self) -> dict[str, int]:
        """The count of each answer, under its commonest spelling. Y is Yes, and Si is Sí."""
        counts: Counter[str] = Counter()
        spelled: dict[str, str] = {}
        keys = {key for key, _, _ in self._answers}
        yes_no = bool(keys & (cells.YES | cells.NO)) and keys <= cells.YES | cells.NO | {"0", "1"}
        for key, text, count in self._answers:
            if yes_no:
                text = key = "Yes" if key in cells.YES or key == "1" else "No"
            elif cells.number(key) is not None:
                text = key
            elif not key.isascii():
                key = cells.loose_key(key)
            counts[spelled.setdefault(key, text)] += count
        return dict(counts)

    @cached_property
    def written_levels(self) -> dict[str, int]:
        """Like `levels`, but a number keeps its zeros, as a diagnosis code must."""
        counts: Counter[str] = Counter()
        spelled: dict[str, str] = {}
        for _, text, count in self._answers:
            counts[spelled.setdefault(cells.code_key(text), text)] += count
        return dict(counts)

    @cached_property
    def by_patient(self) -> "ColumnProfile":
        """The same column, in which a patient's repeated answer counts once."""
        if self.patients is None:
            return self
        pairs = pd.DataFrame({"who": self.patients, "what": self.column.astype("str")})
        first = ~pairs.duplicated() | self.patients.isna()
        return replace(self, column=self.column[first.to_numpy()], patients=None)

    @cached_property
    def unit(self) -> str:
        """The unit that the codebook gives, or else the one that most cells carry."""
        if unit := self.info.get("unit"):
            return unit
        return "" if pd.api.types.is_numeric_dtype(self.column) else commonest_unit(self.texts)

    @cached_property
    def texts(self) -> dict[str, int]:
        """The count of each cell that is an answer, as it is written."""
        return {text: count for _, text, count in self._answers}

    @cached_property
    def numeric_levels(self) -> list[str]:
        """The answers that are numbers, perhaps with a unit or a limit."""
        return [x for x in self.levels if cells.number(x) is not None or is_number(x, self.unit)]

    @property
    def distinct(self) -> int:
        return len(self.levels) + len(self.frequencies) - len(self._common)

    @cached_property
    def number_share(self) -> float:
        numbers = sum(self.levels[level] for level in self.numeric_levels)
        return numbers / max(1, sum(self.levels.values()))

    @cached_property
    def numbers(self) -> Array:
        values = AmountReader(self.unit, self.name, self.missing).read(self.column).values
        return np.sort(values[~np.isnan(values)])

    @property
    def is_whole(self) -> bool:
        return bool((self.numbers == self.numbers.round()).all())

    @property
    def is_yes_no(self) -> bool:
        return set(self.levels) <= {"Yes", "No"} or set(self.levels) <= {"0", "1"}


def _unknown_keys(keys: set[str], labelled: set[str]) -> set[str]:
    """Those of a column's answers that mean "not known". `labelled` are the codebook's codes."""
    unknown = {key for key in keys if key in UNKNOWN_ANSWERS or redcap.MISSING_LABEL.fullmatch(key)}
    unknown |= keys & redcap.MISSING_CODES - labelled
    if ambiguous := keys & redcap.AMBIGUOUS_MISSING_CODES - labelled:
        rest = keys - unknown - ambiguous - cells.YES - cells.NO
        is_coded = all(cells.number(key) is not None for key in rest)
        if is_coded or labelled or keys & (redcap.MISSING_CODES | {"unk"}):
            unknown |= ambiguous
    # Beside "+", a dash is a negative result. Among numbers, a "3+" is only a top code.
    signs = [key for key in keys - unknown if _PLUS.fullmatch(key)]
    if signs and 2 * len(signs) >= len(keys - unknown):
        unknown -= {"-", "--"}
    return unknown
