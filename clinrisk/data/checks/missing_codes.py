"""Finds numbers that are probably missing-value codes (sentinel values)."""

import numpy as np

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.notices import Count, Cure, Notice, Quoted
from clinrisk.data.checks.heaps import heap_warnings
from clinrisk.data.layout import Layout
from clinrisk.spec.schema import Number
from clinrisk.spec.units import unit_of
from clinrisk.tables.amounts import AmountReader
from clinrisk.tables.columns import Columns

_REPEATED = [int(str(digit) * length) for digit in (7, 8, 9) for length in range(2, 7)]
_NEGATIVE = [-1, -2, -7, -8, -9, -66, -77, -88, -95, -96, -97, -98, -99, -999, -9999]
# Surveys such as BRFSS and NHANES code "don't know" and "refused" with sevens and nines.
USUAL_CODES = [*_REPEATED, 7, 9, 97, 98, 997, 998, 9998, 99.9, 999.9, *_NEGATIVE]


def missing_code_warnings(layout: Layout, columns: Columns, rows: Array) -> list[str]:
    warnings = []
    for item in layout.asked:
        question = item.question
        if item.option or item.column not in columns:
            continue
        if isinstance(question, Number):
            explained, unit = (*question.missing, *question.recode), unit_of(question)
        elif all(cells.number(label) is not None for label in item.categories):
            explained, unit = question.missing, ""
        else:
            continue
        reader = AmountReader(unit, question.text, explained)
        values = reader.read(columns.get(item.column)).values[rows]
        values = values[~np.isnan(values)]
        codes = suspected_codes(values)
        if isinstance(question, Number):
            warnings += heap_warnings(item.column, values[~np.isin(values, list(codes))])
        if codes:
            written = tuple(f"{code:g}" for code in codes)
            warnings.append(
                Notice(
                    f"'{item.column}' is ",
                    Quoted(" or ".join(written), "an extreme number"),
                    " in ",
                    Count(sum(codes.values()), "row"),
                    ", apart from its other values, so that may be a missing code. "
                    "If so, declare it",
                    Cure("missing", written, item.column),
                    ".",
                )
            )
    return warnings


def suspected_codes(values: Array) -> dict[float, int]:
    """Customary codes that lie beyond the other values, across a gap or as a spike."""
    distinct, counts = np.unique(values, return_counts=True)
    suspects = {}
    for code in distinct[np.isin(distinct, [0, *USUAL_CODES])]:
        rest = (distinct != code) & ~(np.isin(distinct, USUAL_CODES) & (np.abs(distinct) >= 77))
        # 7 and 9 come as a pair, so 7 doesn't count as an ordinary value beside 9.
        rest &= ~(np.isin(distinct, (7, 9, -7, -8, -9)) & (abs(code) in (7, 8, 9)))
        others, weights = distinct[rest], counts[rest]
        if len(others) < (10 if code == 0 else 2) or others[0] < code < others[-1]:
            continue
        count = int(counts[distinct == code][0])
        # A count is often mostly 0, and its next value is 1.
        if code == 0 and (2 * count > len(values) or others[0] == 1):
            continue
        nearest = 0 if code < others[0] else -1
        gap = abs(code - others[nearest])
        quartiles = np.searchsorted(weights.cumsum(), np.array([0.25, 0.75]) * weights.sum())
        low, high = others[quartiles]
        few = len(others) < 10
        apart = gap > np.diff(others).max() if few else gap > 0.5 * max(high - low, 1)
        spike = not few and code != 0 and count >= 10 and count > 5 * weights[nearest]
        negative = code < 0 <= others[0] and (not few or len(others) > 2)
        if (apart and (count > 1 or abs(code) >= 999)) or spike or negative:
            suspects[float(code)] = count
    return suspects
