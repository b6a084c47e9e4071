"""A column's answers, counted once each however they are spelled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.cells import UNKNOWN_ANSWERS
from clinrisk.data.columns import Factorized, parse_numbers
from clinrisk.tables.codebook import ColumnInfo, spellings

# A column with more distinct values than this is a measurement, an identifier or free text.
MOST_LEVELS = 1_000


@dataclass
class ColumnProfile:
    name: str
    column: pd.Series
    info: ColumnInfo
    declared_missing: Sequence[str] = ()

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
        found = [text for key, text, _ in self._common if key in UNKNOWN_ANSWERS]
        found += [code for code, label in labels.items() if cells.key(label) in UNKNOWN_ANSWERS]
        codes = [
            c for value in (*self.declared_missing, *found) for c in spellings(self.info, value)
        ]
        return tuple({cells.key(code): code for code in reversed(codes)}.values())[::-1]

    @cached_property
    def levels(self) -> dict[str, int]:
        """The count of each answer, under its commonest spelling. Y and Yes are one answer."""
        absent = cells.BLANK | set(map(cells.key, self.missing))
        counts: Counter[str] = Counter()
        spelled: dict[str, str] = {}
        present = [entry for entry in self._common if entry[0] not in absent]
        keys = {key for key, _, _ in present}
        yes_no = bool(keys & (cells.YES | cells.NO)) and keys <= cells.YES | cells.NO | {"0", "1"}
        for key, text, count in present:
            if yes_no:
                text = key = "Yes" if key in cells.YES or key == "1" else "No"
            elif cells.number(key) is not None:
                text = key
            counts[spelled.setdefault(key, text)] += count
        return dict(counts)

    @property
    def distinct(self) -> int:
        return len(self.levels) + len(self.frequencies) - len(self._common)

    @cached_property
    def number_share(self) -> float:
        numbers = sum(n for level, n in self.levels.items() if cells.number(level) is not None)
        return numbers / max(1, sum(self.levels.values()))

    @cached_property
    def numbers(self) -> Array:
        values, _ = parse_numbers(self.column, self.missing)
        return np.sort(values[~np.isnan(values)])

    @property
    def is_whole(self) -> bool:
        return bool((self.numbers == self.numbers.round()).all())

    @property
    def is_yes_no(self) -> bool:
        return set(self.levels) <= {"Yes", "No"} or set(self.levels) <= {"0", "1"}
