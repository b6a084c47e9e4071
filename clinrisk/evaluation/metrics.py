"""The headline statistics of some predictions, with 95% intervals."""

from collections.abc import Iterable

import numpy as np
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.data.outcomes import influence
from clinrisk.data.outcomes.influence import Statistic
from clinrisk.spec.card import Card, Comparison, Evaluation
from clinrisk.spec.kinds import KINDS, baseline_kind
from clinrisk.spec.schema import Schema

RISK_METRICS = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "mean_risk": "Mean risk",
    "observed_rate": "Observed rate",
}
SCORE_METRICS = {
    "mae": "Mean absolute error",
    "dummy_mae": "Error of always guessing the mean",
    "rmse": "Root mean squared error",
    "bias": "Mean prediction minus mean score",
    "coverage": "Scores inside their 90% interval",
    "interval_width": "Mean width of that interval",
}
COMPARED = ("auroc", "average_precision", "brier", "log_loss", "mae")
FEW_EVENTS = 100


def evaluate(
    outcome: Array,
    predicted: Array,
    patients: Array | None = None,
    score_mean: float | None = None,
    interval: Iterable[Array] = (),
) -> Evaluation:
    """`score_mean` is a numeric outcome's mean in training, and None for risks."""
    statistics = _statistics(outcome, predicted, score_mean)
    if score_mean is not None and (ends := list(interval)):
        inside = (ends[0] <= outcome) & (outcome <= ends[1])
        statistics["coverage"] = influence.mean(inside.astype(float), is_share=True)
        statistics["interval_width"] = influence.mean(ends[1] - ends[0])
    return _summary(outcome, statistics, patients, score_mean)


def compare(
    outcome: Array, ours: Array, other: Array, patients: Array, score_mean: float | None = None
) -> Comparison:
    first, second = (_statistics(outcome, predicted, score_mean) for predicted in (ours, other))
    return Comparison(
        ours=_summary(outcome, first, patients, score_mean),
        other=_summary(outcome, second, patients, score_mean),
        differences={
            name: (first[name] - second[name]).estimate(patients)
            for name in COMPARED
            if name in first
        },
    )


def comparisons(card: Card, schema: Schema) -> dict[str, Comparison]:
    """Everything that a model was measured against, by name."""
    name = KINDS[baseline_kind(schema.outcome.kind)].title
    return ({name: card.baseline} if card.baseline else {}) | card.others


def verdict(comparison: Comparison, other: str) -> str:
    """Whether the paired differences' intervals exclude zero, in a sentence."""
    better: list[str] = []
    worse: list[str] = []
    for name, title, sign in (
        ("auroc", "AUROC", 1),
        ("log_loss", "log loss", -1),
        ("mae", "error", -1),
    ):
        if (change := comparison.differences.get(name)) and change.low * change.high > 0:
            (better if sign * change.value > 0 else worse).append(title)
    findings = [
        f"{word} than {other} in {' and '.join(titles)}"
        for word, titles in (("better", better), ("worse", worse))
        if titles
    ]
    if not findings:
        return f"No clear difference: as far as these rows can tell, {other} is as good."
    return f"This model is {', but '.join(findings)}."


def _statistics(outcome: Array, predicted: Array, score_mean: float | None) -> dict[str, Statistic]:
    if score_mean is not None:
        squared = influence.mean((predicted - outcome) ** 2)
        root = np.sqrt(squared.value)
        return {
            "rmse": Statistic(root, squared.influence / (2 * root or 1)),
            "mae": influence.mean(np.abs(predicted - outcome)),
            "dummy_mae": influence.mean(np.abs(score_mean - outcome)),
            "bias": influence.mean(predicted - outcome),
        }
    log_odds = logit(predicted.clip(1e-12, 1 - 1e-12))
    found: dict[str, Statistic | None] = {
        "brier": influence.mean((predicted - outcome) ** 2, is_share=True),
        "log_loss": influence.mean(np.logaddexp(0, log_odds) - outcome * log_odds),
        "mean_risk": influence.mean(predicted, is_share=True),
    }
    if outcome.min() < outcome.max():
        ones = np.ones((len(outcome), 1))
        found |= {
            "observed_rate": influence.mean(outcome, is_share=True),
            "auroc": influence.auroc(outcome, predicted),
            "average_precision": influence.average_precision(outcome, predicted),
            "calibration_intercept": influence.logistic_coefficient(outcome, ones, log_odds),
            "calibration_slope": influence.logistic_coefficient(
                outcome, np.c_[ones, log_odds], 0.0
            ),
        }
    return {name: statistic for name in RISK_METRICS if (statistic := found.get(name))}


def _summary(
    outcome: Array,
    statistics: dict[str, Statistic],
    patients: Array | None,
    score_mean: float | None,
) -> Evaluation:
    metrics = {name: statistic.estimate(patients) for name, statistic in statistics.items()}
    if score_mean is not None:
        return Evaluation(n=len(outcome), metrics=metrics)
    events = int(outcome.sum())
    rarer, notes = min(events, len(outcome) - events), []
    if rarer == 0:
        notes.append(
            f"{'Every' if events else 'No'} row has the event. AUROC, average precision and "
            "calibration compare rows with and without it, so they can't be computed."
        )
    elif "calibration_slope" not in metrics:
        notes.append(
            "There is no calibration slope: the risks are all alike, or they separate the "
            "outcomes perfectly."
        )
    if 0 < rarer < FEW_EVENTS:
        notes.append(
            f"Only {rarer} rows have the rarer outcome. Under {FEW_EVENTS}, the figures are "
            "imprecise and their intervals are approximate."
        )
    return Evaluation(n=len(outcome), events=events, metrics=metrics, notes=tuple(notes))
