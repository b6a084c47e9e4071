"""Finds a heap of numbers apart from the rest, as another unit or an undeclared code makes."""

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.base.notices import Count, Cure, Notice, Quoted

FEWEST_ROWS, SMALLEST_SHARE = 3, 0.005
FEWEST_VALUES = 8
MOST_CODES = 6
# The gap must be this many times the width of the main group.
GAP_RATIO = 1.5


def heap_warnings(column: str, values: Array) -> list[str]:
    warnings: list[str] = []
    for heap, rest in heaps(values):
        codes = tuple(f"{code:g}" for code in np.unique(heap))
        if len(codes) <= MOST_CODES and len(heap) >= 2 * len(codes):
            advice = "If that is a code or a cap, correct it or declare it as a missing code"
            cure = Cure("missing", codes, column)
        else:
            advice = "Convert them if they are in another unit, or declare them as missing codes"
            cure = Cure("missing", column=column)
        near = f" near {np.median(heap):.3g}, where the others are near {np.median(rest):.3g}"
        start = f"'{column}' has a heap of values apart from the rest: "
        count = Count(len(heap), "row")
        warnings.append(Notice(start, count, Quoted(near), f". {advice}", cure, "."))
    return warnings


def heaps(values: Array) -> list[tuple[Array, Array]]:
    """Each heap, with the values that remain. A heap is the smaller side of the widest gap."""
    values, splits = np.sort(values), []
    fewest = max(FEWEST_ROWS, int(SMALLEST_SHARE * len(values)))
    while len(values) > 2 * fewest:
        gaps = np.diff(values)[fewest - 1 : len(values) - fewest]
        cut, gap = int(gaps.argmax()) + fewest, gaps.max()
        heap, rest = sorted((values[:cut], values[cut:]), key=len)
        # A long tail is sparse too, but it is wider than the gap before it.
        is_apart = gap > GAP_RATIO * _width(rest) and gap > _width(heap) / 2
        # The zeros of a count are no heap. A zero that is a code is found with the other codes.
        if not is_apart or len(np.unique(rest)) < FEWEST_VALUES or not heap.any():
            break
        splits.append((heap, rest))
        values = rest
    return splits


def _width(values: Array) -> float:
    return float(np.ptp(np.quantile(values, [0.01, 0.99])))
