"""The headline statistics of some predictions, with 95% intervals."""

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.outcomes import OUTCOME_TYPES, outcome_type_of
from clinrisk.data.outcomes.influence import Statistic
from clinrisk.spec.card import Card, Comparison, Evaluation
from clinrisk.spec.kinds import KINDS
from clinrisk.spec.schema import Schema

METRIC_TITLES = {k: title for each in OUTCOME_TYPES.values() for k, title in each.metrics.items()}
COMPARED = ("auroc", "average_precision", "brier", "log_loss", "net_benefit", "mae")
# Each with its name in a sentence, and the sign of an improvement.
VERDICT_METRICS = (("auroc", "AUROC", 1), ("log_loss", "log loss", -1), ("mae", "error", -1))


def evaluate(
    rows: Rows, predicted: Array, training_mean: float = 0.0, margins: Array | None = None
) -> Evaluation:
    """`training_mean` is the outcome's mean in training: the guess of a model with no answers."""
    statistics = rows.outcome_type.statistics(rows.outcome, predicted, training_mean, margins)
    return _summary(rows, statistics)


def compare(rows: Rows, ours: Array, other: Array, training_mean: float = 0.0) -> Comparison:
    """Two models' predictions for the same rows, with their paired differences."""
    first, second = (
        rows.outcome_type.statistics(rows.outcome, predicted, training_mean, None)
        for predicted in (ours, other)
    )
    names = [name for name in COMPARED if name in first]
    paired = {name: (first[name] - second[name]).estimate(rows.patients) for name in names}
    return Comparison(ours=_summary(rows, first), other=_summary(rows, second), differences=paired)


def _summary(rows: Rows, statistics: dict[str, Statistic]) -> Evaluation:
    metrics = {name: statistic.estimate(rows.patients) for name, statistic in statistics.items()}
    return rows.outcome_type.evaluation(rows.outcome, metrics)


def comparisons(card: Card, schema: Schema) -> dict[str, Comparison]:
    """Everything that a model was measured against, by name."""
    name = KINDS[outcome_type_of(schema.outcome).baseline_kind].title
    return ({name: card.baseline} if card.baseline else {}) | card.others


def verdict(comparison: Comparison, other: str) -> str:
    """Whether the paired differences' intervals exclude zero, in a sentence."""
    better: list[str] = []
    worse: list[str] = []
    for name, title, sign in VERDICT_METRICS:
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
