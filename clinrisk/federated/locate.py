"""Finds where a number lies within its declared range, under the Gaussian mechanism."""

import math

import numpy as np

from clinrisk.base.arrays import Array

ROUNDS = 3
# A window is widened by this share at each end, for the tails that are too thin to see.
MARGIN = 0.2
# In deviations of the noise: what a bin must hold to be worth its place in a window, and by how
# much a window must exceed that to be believed.
BIN_COST, EVIDENCE = 1.0, 4.0


def located_range(
    values: Array, limits: tuple[float, float], rows: int, noise: float, rng: np.random.Generator
) -> tuple[float, float]:
    """A range that holds nearly all of the values, or `limits` if the noise hides them.

    Each round takes a noisy histogram of the range so far, and narrows the range to the bins that
    hold rows. A row adds 1 to one bin in each round, so the rounds together are one release with
    noise multiplier `noise` (adaptive composition). `rows` is the public number of rows.
    """
    deviation, (low, high) = noise * math.sqrt(ROUNDS), limits
    bins, known = int(np.clip(rows / (8 * deviation), 16, 64)), values[~np.isnan(values)]
    for _ in range(ROUNDS):
        edges = np.linspace(low, high, bins + 1)
        # The outer bins take the values beyond them, so a range that was cut too short grows again.
        exact = np.bincount(np.searchsorted(edges[1:-1], known), minlength=bins)
        counts = exact + rng.normal(0, deviation, bins)
        # A threshold on single bins would be fooled by one noisy bin far from the data. The window
        # with the greatest total is not, as it pays for every empty bin on the way there.
        totals = np.r_[0, np.cumsum(counts / deviation - BIN_COST)]
        gains = np.triu(totals - totals[:, None])
        if gains.max() > EVIDENCE:
            start, end = edges[list(np.unravel_index(gains.argmax(), gains.shape))]
            margin = MARGIN * (end - start)
            low, high = max(limits[0], start - margin), min(limits[1], end + margin)
    return low, high
