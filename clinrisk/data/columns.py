"""Finding a table's columns, and reading each one's distinct values once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinrisk import cells
from clinrisk.data.layout import Array
from clinrisk.errors import ClinriskError, listing, nearest


@dataclass
class Distinct:
    """A column as its distinct values. The last one is the empty cell."""

    values: list[str]
    row_codes: Array

    @classmethod
    def of(cls, column: pd.Series) -> "Distinct":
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

    def spread(self, meaning: Callable[[str], float]) -> Array:
        """Apply a function of a cell's key to every row."""
        return np.array([meaning(key) for key in self.keys], dtype=np.float64)[self.row_codes]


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
