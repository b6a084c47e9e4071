"""The headline statistics of some predictions, with 95% intervals."""

import numpy as np
from scipy.special import logit

from clinrisk.card import Evaluation
from clinrisk.data.layout import Array
from clinrisk.evaluation import influence
from clinrisk.evaluation.influence import Statistic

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
    "bias": "Mean prediction minus mean score",
}
FEW_EVENTS = 100


def evaluate_risks(outcome: Array, risk: Array, patients: Array | None = None) -> Evaluation:
    log_odds = logit(risk.clip(1e-12, 1 - 1e-12))
    statistics: dict[str, Statistic | None] = {
        "brier": influence.mean((risk - outcome) ** 2, is_share=True),
        "log_loss": influence.mean(np.logaddexp(0, log_odds) - outcome * log_odds),
        "mean_risk": influence.mean(risk, is_share=True),
    }
    events = int(outcome.sum())
    rarer = min(events, len(outcome) - events)
    notes = []
    if rarer == 0:
        notes.append(
            f"{'Every' if events else 'No'} row has the event. AUROC, average precision and "
            "calibration compare rows with and without it, so they can't be computed."
        )
    else:
        ones = np.ones((len(outcome), 1))
        slope = influence.logistic_coefficient(outcome, np.c_[ones, log_odds], 0.0)
        statistics |= {
            "observed_rate": influence.mean(outcome, is_share=True),
            "auroc": influence.auroc(outcome, risk),
            "average_precision": influence.average_precision(outcome, risk),
            "calibration_intercept": influence.logistic_coefficient(outcome, ones, log_odds),
            "calibration_slope": slope,
        }
        if slope is None:
            notes.append(
                "There is no calibration slope: the risks are all alike, or they separate the "
                "outcomes perfectly."
            )
        if rarer < FEW_EVENTS:
            notes.append(
                f"Only {rarer} rows have the rarer outcome. Under {FEW_EVENTS}, the figures are "
                "imprecise and their intervals are approximate."
            )
    metrics = {name: s.estimate(patients) for name in RISK_METRICS if (s := statistics.get(name))}
    return Evaluation(n=len(outcome), events=events, metrics=metrics, notes=tuple(notes))


def evaluate_scores(
    outcome: Array, predicted: Array, training_mean: float, patients: Array | None = None
) -> Evaluation:
    statistics = {
        "mae": influence.mean(np.abs(predicted - outcome)),
        "dummy_mae": influence.mean(np.abs(training_mean - outcome)),
        "bias": influence.mean(predicted - outcome),
    }
    metrics = {name: statistic.estimate(patients) for name, statistic in statistics.items()}
    return Evaluation(n=len(outcome), metrics=metrics)
