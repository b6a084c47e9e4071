"""Held-out predictions in bands, each large enough to reveal nobody."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.data.outcomes.influence import Z_95
from clinrisk.spec.card import SMALLEST_GROUP, Band, Estimate

MOST_BANDS = 100
SIMILAR_LOG_ODDS = 0.2


def make_bands(outcome: Array, predicted: Array, *, binary: bool) -> tuple[Band, ...]:
    """From low to high. Each has ten rows of each outcome, or twenty rows of a score."""
    order = np.argsort(predicted, kind="stable")
    outcome, predicted = outcome[order], predicted[order]
    events = np.r_[0, outcome.cumsum()] if binary else np.arange(len(outcome) + 1) / 2
    others = np.arange(len(outcome) + 1) - events
    ends = [0]
    while True:
        start = ends[-1]
        end = max(np.searchsorted(part, part[start] + SMALLEST_GROUP) for part in (events, others))
        end = max(end, start + len(outcome) // MOST_BANDS)
        if end >= len(outcome):
            break
        # Equal predictions stay in one band.
        end = np.searchsorted(predicted, predicted[end - 1], side="right")
        if min(events[-1] - events[end], others[-1] - others[end]) < SMALLEST_GROUP:
            break
        ends.append(int(end))
    parts = zip(np.split(outcome, ends[1:]), np.split(predicted, ends[1:]), strict=True)
    starts = [None, *(float(f"{(predicted[e - 1] + predicted[e]) / 2:.5g}") for e in ends[1:])]
    return tuple(
        Band(
            start=start, n=len(seen), predicted=own.mean(), observed=seen.mean(), spread=seen.std()
        )
        for start, (seen, own) in zip(starts, parts, strict=True)
    )


def prediction_spread(bands: Sequence[Band]) -> float:
    if not bands:
        return 0.0
    sizes, means = np.array([(band.n, band.predicted) for band in bands]).T
    return float(np.sqrt(np.cov(means, aweights=sizes, ddof=0)))


def similar_bands(bands: Sequence[Band], value: float, *, binary: bool) -> Sequence[Band]:
    starts = np.array([band.start for band in bands[1:]], dtype=float)
    reach = 0.2 * prediction_spread(bands)
    if binary:
        starts, value, reach = logit(starts), logit(value), SIMILAR_LOG_ODDS
    first, last = np.searchsorted(starts, [value - reach, value + reach])
    return bands[first : last + 1]


def pooled(bands: Sequence[Band], *, binary: bool) -> tuple[int, float, Estimate]:
    """The rows, mean prediction and observed mean of some bands. A rate gets Wilson's interval."""
    sizes, predicted, observed, spreads = np.array(
        [(b.n, b.predicted, b.observed, b.spread) for b in bands]
    ).T
    n, mean = sizes.sum(), np.average(observed, weights=sizes)
    variance = np.average(spreads**2 + (observed - mean) ** 2, weights=sizes)
    pull = Z_95**2 / n if binary else 0.0
    centre = (mean + pull / 2) / (1 + pull)
    margin = Z_95 * np.sqrt(variance / n + pull / (4 * n)) / (1 + pull)
    estimate = Estimate(value=mean, low=centre - margin, high=centre + margin)
    return int(n), float(np.average(predicted, weights=sizes)), estimate
