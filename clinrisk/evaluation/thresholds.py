"""What follows from flagging everyone at or above a risk."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.outcomes.binary import Binary
from clinrisk.spec.card import Band, Estimate

MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1, of the event",
    "weighted_f1": "F1, weighted by class",
}


def threshold_measures(
    thresholds: Array, tp: Array, fp: Array, events: float, n: float
) -> pd.DataFrame:
    """A row for each threshold, from its true and false positives. An undefined ratio is 0."""
    fn, tn = events - tp, n - events - fp

    def ratio(part: Array, whole: Array | float) -> Array:
        return part / np.where(whole == 0, 1, whole)

    precision, negative_precision = ratio(tp, tp + fp), ratio(tn, tn + fn)
    recall, negative_recall = ratio(tp, events), ratio(tn, n - events)
    f1, negative_f1 = ratio(2 * tp, 2 * tp + fp + fn), ratio(2 * tn, 2 * tn + fp + fn)
    odds = ratio(thresholds, 1 - thresholds)
    return pd.DataFrame(
        {
            "threshold": thresholds,
            **{"tp": tp, "fp": fp, "fn": fn, "tn": tn},
            "accuracy": (tp + tn) / n,
            "balanced_accuracy": (recall + negative_recall) / 2,
            "f1": f1,
            "weighted_f1": (events * f1 + (n - events) * negative_f1) / n,
            "precision": precision,
            "recall": recall,
            "negative_recall": negative_recall,
            "macro_precision": (precision + negative_precision) / 2,
            "macro_f1": (f1 + negative_f1) / 2,
            "net_benefit": (tp - fp * odds) / n,
        }
    )


def at_threshold(
    outcome: Array, risk: Array, threshold: float, weights: Array | float = 1.0
) -> pd.Series:
    events, others, flagged = weights * outcome, weights * (1 - outcome), risk >= threshold
    counts = np.array([[threshold], [events[flagged].sum()], [others[flagged].sum()]])
    return threshold_measures(counts[0], counts[1], counts[2], events.sum(), len(outcome)).iloc[0]


def at_band_edges(bands: Sequence[Band]) -> pd.DataFrame:
    """Exact at each band's lower edge. The first row flags everyone."""
    sizes = np.array([band.size for band in bands])
    events = sizes * [band.observed for band in bands]
    if bands[0].weight is None:
        events = np.round(events).astype(int)
    tp, fp = (part[::-1].cumsum()[::-1] for part in (events, sizes - events))
    thresholds = np.array([band.start or 0.0 for band in bands])
    return threshold_measures(thresholds, tp, fp, events.sum(), sizes.sum())


def diagnostic_accuracy(bands: Sequence[Band], chosen: int) -> dict[str, Estimate]:
    """Sensitivity, specificity and the predictive values, with Wilson's intervals.

    Censoring makes the rows count for fewer, by the ratio of the bands' variances. So do
    weights, by their sums of squares.
    """
    counts = at_band_edges(bands).iloc[chosen]
    binomial = sum(band.n * band.observed * (1 - band.observed) for band in bands)
    efficiency = min(1.0, binomial / (sum(band.n * band.spread**2 for band in bands) or 1))
    squares: dict[str, float] = {}
    for cells, part in ((("tp", "fp"), bands[chosen:]), (("fn", "tn"), bands[:chosen])):
        sums = np.reshape([band.squares for band in part if band.squares], (-1, 2)).sum(axis=0)
        squares |= dict(zip(cells, sums, strict=True))
    measures = {
        "Sensitivity": ("tp", "fn"),
        "Specificity": ("tn", "fp"),
        "Positive predictive value": ("tp", "fp"),
        "Negative predictive value": ("tn", "fn"),
    }
    estimates = {}
    for name, (right, wrong) in measures.items():
        if rows := counts[right] + counts[wrong]:
            share = counts[right] / rows
            effective = rows * efficiency
            if squares[right] + squares[wrong]:
                variance = squares[right] * (1 - share) ** 2 + squares[wrong] * share**2
                is_mixed = 0 < share < 1
                ratio = (
                    share * (1 - share) / variance
                    if is_mixed
                    else 1 / (squares[right] + squares[wrong])
                )
                effective = rows**2 * ratio
            estimates[name] = Binary().mean_interval(effective, share, share * (1 - share))
    return estimates


def default_edge(edges: pd.DataFrame, prevalence: float) -> int:
    """The row whose threshold is nearest to the prevalence, other than "flag everyone"."""
    candidates = edges["threshold"][1:] if len(edges) > 1 else edges["threshold"]
    return int((candidates - prevalence).abs().idxmin())
