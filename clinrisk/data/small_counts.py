"""Which counts of an item's answers are withheld. Every stored aggregate follows this one rule."""

from collections.abc import Mapping

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.spec.card import SMALLEST_GROUP


def is_small(counts: Array) -> Array:
    return (counts > 0) & (counts < SMALLEST_GROUP)


def stored_counts(counts: Mapping[str, int]) -> dict[str, int | None]:
    """A count from 1 to 9 is stored as None, so that no small group can be identified."""
    return {name: None if 0 < count < SMALLEST_GROUP else count for name, count in counts.items()}


def withheld_cells(counts: Array, *, is_partition: bool = True) -> Array:
    """A mask of the counts from 1 to 9, and of those that would give such a count away.

    `counts` has shape (answers, groups). The first group is all rows, and the others divide it.
    In a partition, each row has exactly one of the answers.

    >>> withheld_cells(np.array([[400], [97], [3]])).ravel().tolist()
    [False, True, True]
    """
    small = is_small(counts)
    hidden = np.column_stack([small[:, 0], *[small.any(axis=1)] * (counts.shape[1] - 1)])
    for group in range(counts.shape[1]) if is_partition else ():
        # The withheld counts' sum is the group's total less the others. That gives away a lone
        # count, and a sum of 2 gives away two counts of 1.
        if hidden[:, group].sum() == 1 or is_small(counts[hidden[:, group], group].sum()):
            others = np.where(hidden[:, group] | (counts[:, 0] == 0), np.inf, counts[:, 0])
            # Either outcome's count is the overall count less the other's.
            hidden[others.argmin(), min(group, 1) :] = True
    return hidden


def answer_counts(column: Array, levels: int) -> Array:
    """The count of each level, and last that of the blanks."""
    return np.bincount(np.nan_to_num(column, nan=levels).astype(int), minlength=levels + 1)


def without_small_counts(column: Array, levels: int) -> Array:
    """The column with each rare answer moved to the withheld answer that covers for it.

    Whatever is computed from the result depends only on the sum of the withheld counts, which
    Table 1 gives anyway. Rare answers that cover for each other become blanks.
    """
    counts = answer_counts(column, levels)
    small = is_small(counts)
    cover = np.flatnonzero((withheld_cells(counts[:, None])[:, 0] & ~small)[:levels])
    is_moved = small[np.nan_to_num(column, nan=levels).astype(int)]
    return np.where(is_moved, cover[0] if len(cover) else np.nan, column)
