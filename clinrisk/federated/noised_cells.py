"""A calibration sample under the Gaussian mechanism: a weighted point for each cell of a grid."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from clinrisk.base.arrays import Array
from clinrisk.models.calibration import CalibrationSample

# The L2 sensitivity of a cell's count, its outcome, and half of each of its two offsets.
CELL_SENSITIVITY = math.sqrt(2.5)


def noised_cells(
    sample: CalibrationSample, edges: Sequence[Array], noise: float, rng: np.random.Generator
) -> list[list[float]]:
    """The columns of a smaller sample, from four sums a cell with noise of this deviation.

    `edges` are the sorted bin edges of the scores, of the shares answered and of the outcome.
    """
    columns = sample.scores, sample.answered, sample.outcome
    places, offsets = zip(*map(_bin_and_offset, columns, edges), strict=True)
    shape, scales = [len(edge) - 1 for edge in edges], np.array([1, 0.5, 0.5, 1])[:, None]
    cell, cells = np.ravel_multi_index(places, shape), math.prod(shape)
    sums = scales * [np.bincount(cell, amounts, cells) for amounts in (None, *offsets)]
    counts, *totals = (sums + rng.normal(0, noise, sums.shape)) / scales
    kept = np.flatnonzero(counts > 3 * noise)
    means = np.array(totals)[:, kept] / counts[kept]
    # A mean outcome stays as it is, even beyond its range: cutting it off would bias the fit.
    means[:2] = means[:2].clip(-1, 1)
    values = [
        edge[place] + np.diff(edge)[place] * (mean + 1) / 2
        for edge, place, mean in zip(edges, np.unravel_index(kept, shape), means, strict=True)
    ]
    # A cell counts for fewer rows as the noise outweighs their own variation.
    weights = counts[kept] ** 2 / (counts[kept] + 2 * noise**2)
    return np.array([*values, weights]).tolist()


def _bin_and_offset(values: Array, edges: Array) -> tuple[Array, Array]:
    """Each value's bin, and its place there from -1 to 1, even for a value that overflowed."""
    values = np.nan_to_num(values).clip(edges[0], edges[-1])
    bins = np.searchsorted(edges[1:-1], values)
    offsets = 2 * (values - edges[bins]) / np.diff(edges)[bins] - 1
    return bins, np.nan_to_num(offsets).clip(-1, 1)


def score_edges(low: float, high: float, bins: int) -> Array:
    """Bins of about equal counts.

    Of equal widths, the highest would be too sparse to keep. A slope fitted without them is too
    steep, and overstates high risks.
    """
    inner = (low + high) / 2 + (high - low) / 8 * ndtri(np.arange(1, bins) / bins)
    return np.r_[low, inner, high]
