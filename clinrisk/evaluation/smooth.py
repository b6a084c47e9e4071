"""A smooth calibration curve with its confidence band, from bands of held-out predictions."""

from collections.abc import Sequence

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.evaluation.bands import band_columns
from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.influence import Z_95
from clinrisk.spec.card import Band

POINTS = 60
FEWEST_BANDS, FEWEST_FOR_SPLINE, FEWEST_FOR_FOUR_KNOTS = 3, 5, 12
NEWTON_STEPS = 25


def _restricted_cubic_spline(x: Array, knots: Array) -> Array:
    """Harrell's basis, which is linear beyond the outer knots. With no knots, a straight line."""
    if len(knots) < 3:
        return np.column_stack([np.ones(len(x)), x])
    cubes = np.maximum(x[:, None] - knots, 0) ** 3 / (knots[-1] - knots[0]) ** 2
    ratios = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    bends = cubes[:, :-2] - np.outer(cubes[:, -2], ratios) + np.outer(cubes[:, -1], ratios - 1)
    return np.column_stack([np.ones(len(x)), x, bends])


def smooth_calibration(bands: Sequence[Band], outcome_type: OutcomeType) -> Array:
    """Shape (4, points): the prediction, the outcome to expect there, and its 95% interval.

    It is a spline on the scale of the link, with a sandwich variance that allows for censoring.
    Too few bands give no points.
    """
    if len(bands) < FEWEST_BANDS:
        return np.empty((4, 0))
    rows, sizes, predicted, observed, spreads = band_columns(bands)
    x = outcome_type.link(predicted.clip(1e-9, 1 - 1e-9) if outcome_type.has_classes else predicted)
    count = 4 if len(bands) >= FEWEST_FOR_FOUR_KNOTS else 3 * (len(bands) >= FEWEST_FOR_SPLINE)
    centre, scale = x.mean(), x.std()
    knots = np.quantile((x - centre) / scale, np.linspace(0.05, 0.95, count))
    design = _restricted_cubic_spline((x - centre) / scale, knots)
    weights = np.linalg.lstsq(design, outcome_type.link(observed))[0]
    for _ in range(NEWTON_STEPS):
        gradient, curvature = outcome_type.derivatives(design @ weights, observed)
        inverse = np.linalg.pinv(design.T * sizes * curvature @ design)
        weights -= inverse @ (sizes * gradient @ design)
    covariance = inverse @ (design.T * (sizes * spreads) ** 2 / rows @ design) @ inverse
    grid = np.linspace(x[0], x[-1], POINTS)
    shown = _restricted_cubic_spline((grid - centre) / scale, knots)
    fitted = shown @ weights
    margin = Z_95 * np.sqrt(((shown @ covariance) * shown).sum(axis=1).clip(0))
    return outcome_type.inverse_link(np.array([grid, fitted, fitted - margin, fitted + margin]))
