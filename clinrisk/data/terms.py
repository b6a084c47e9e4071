"""A regression's terms as a journal lists them: a number, or a level against the first level."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Item, Layout


@dataclass(frozen=True)
class Term:
    item: Item
    level: int | None = None

    @property
    def answer(self) -> str:
        return "" if self.level is None else self.item.categories[self.level]

    @property
    def name(self) -> str:
        return f"{self.item.column} = {self.answer}" if self.answer else self.item.column

    def values(self, answers: Array) -> Array:
        """The number, or 1 at the level and 0 at the others. NaN is unknown."""
        column = answers[:, self.item.index].astype(np.float64)
        if self.level is None:
            return column
        return np.where(np.isnan(column), np.nan, column == self.level)


def terms_of(layout: Layout) -> list[Term]:
    return [
        Term(item, level)
        for item in layout.items
        for level in (range(1, len(item.categories)) if item.categories else [None])
    ]
