"""The form in which a site describes many values without giving any one of them."""

from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from scipy.optimize import isotonic_regression

from clinrisk.base.arrays import Array
from clinrisk.base.record import Record
from clinrisk.spec.card import SMALLEST_GROUP
from clinrisk.tables.formats.limits import MAX_ROWS

MOST_GROUPS = 300


class Distribution(Record):
    groups: tuple[tuple[float, Annotated[int, Field(ge=1, le=2 * MAX_ROWS)]], ...] = ()

    @classmethod
    def _of(cls, values: Iterable[float], counts: Iterable[float]) -> Self:
        return cls(groups=tuple((v, int(n)) for v, n in zip(values, counts, strict=True) if n))

    @classmethod
    def grouped(cls, values: Array) -> Self:
        """Microaggregation: the means of runs of at least ten values. Fewer give nothing."""
        values = np.sort(values[~np.isnan(values)]).astype(np.float64)
        count = min(len(values) // SMALLEST_GROUP, MOST_GROUPS)
        runs = np.array_split(values, count) if count else []
        return cls._of(map(np.mean, runs), map(len, runs))

    @classmethod
    def of_levels(cls, values: Array, levels: int) -> Self:
        """Counts to the nearest ten, so that a small one can't be worked out from the others."""
        counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=levels)
        return cls._of(range(levels), (counts / SMALLEST_GROUP).round() * SMALLEST_GROUP)

    @classmethod
    def noised(cls, values: Array, grid: Array, noise: float, rng: np.random.Generator) -> Self:
        """A histogram over the grid's nearest points, released by the Gaussian mechanism."""
        nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, values[~np.isnan(values)])
        counts = np.bincount(nearest, minlength=len(grid)) + rng.normal(0, noise, len(grid))
        # Cutting negative counts off at 0 would invent rows. Smoothing their running total doesn't.
        totals = isotonic_regression(counts.cumsum()).x.clip(0, max(counts.sum(), 0)).round()
        return cls._of(grid, np.diff(totals, prepend=0))

    def spread_over(self, grid: Array, *, whole: bool) -> Self:
        """A histogram on this even grid, with each bin's rows at four places across the bin.

        Otherwise a model's outer knots would be the outer bins' centres, and cut off many rows.
        """
        offsets = np.array([-3, 3, -1, 1]) / 8 * np.diff(grid).mean()
        places = (np.array([value for value, _ in self.groups])[:, None] + offsets).ravel()
        places = places.clip(grid[0], grid[-1])
        counts = [(count + extra) // 4 for _, count in self.groups for extra in range(4)]
        return self._of(places.round() if whole else places, counts)


def pseudo_rows(parts: Iterable[object]) -> Array:
    """A value for each row that some sites' distributions describe: that of its group."""
    groups = [group for part in parts for group in Distribution.model_validate(part).groups]
    return np.repeat([value for value, _ in groups], np.array([n for _, n in groups], dtype=int))
