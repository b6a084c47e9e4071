"""A numeric score, with the identity link and the Gaussian likelihood."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.outcomes import influence
from clinrisk.outcomes.base import FEWEST_EVENTS, OutcomeType, SiteResults
from clinrisk.outcomes.influence import Z_95, Statistic
from clinrisk.outcomes.results import PredictedScore, Result
from clinrisk.outcomes.sample_size import rows_for_score
from clinrisk.spec.card import Estimate
from clinrisk.tables.amounts import AmountReader, Amounts
from clinrisk.tables.columns import LARGEST_NUMBER, Columns

# Five scores say about as much as one event does.
SCORES_PER_EVENT = 5
SIMILAR_SPREADS = 0.2


class Score(OutcomeType):
    noun, sample_unit, baseline_kind = "a score", "patients", "ridge"
    metrics = {
        "mae": "Mean absolute error",
        "dummy_mae": "Error of always guessing the mean",
        "rmse": "Root mean squared error",
        "bias": "Mean prediction minus mean score",
        "coverage": "Scores inside their 90% interval",
        "interval_width": "Mean width of that interval",
    }
    main_metric, higher_is_better = "mae", False
    unused_settings = frozenset({"loss", "alpha", "gamma", "positive_weight", "positive_share"})
    has_interval = is_quadratic = True
    site_releases = 3

    @property
    def limits(self) -> tuple[float, float]:
        low, high = self.spec.min, self.spec.max
        return -np.inf if low is None else low, np.inf if high is None else high

    def _parse(self, column: pd.Series) -> tuple[Array, Array, str]:
        amounts, (low, high) = self._amounts(column), self.limits
        values, unreadable = amounts.values, amounts.unreadable
        unreadable |= (np.abs(values) > LARGEST_NUMBER) | (values < low) | (values > high)
        bounded = np.isfinite(self.limits).any()
        return values, unreadable, f"numbers from {low:g} to {high:g}" if bounded else "numbers"

    def _amounts(self, column: pd.Series) -> Amounts:
        return AmountReader(self.spec.unit or None, missing=self.spec.missing).read(column)

    def reading_notes(
        self, table: pd.DataFrame, outcome: Array, used: Array, kept: Array
    ) -> list[str]:
        name = self.spec.column
        return self._amounts(Columns(table).get(name)).limit_notes(name, kept)

    def classes(self, outcome: Array) -> Array:
        return np.zeros(len(outcome))

    def class_shares(self, outcome: Array) -> Array:
        return np.full((2, len(outcome)), 0.5)

    def effective_size(self, outcome: Array) -> float:
        return len(outcome) / SCORES_PER_EVENT

    def too_little_variation(self, outcome: Array, patients: Array) -> list[str]:
        if len(outcome) - np.unique(outcome, return_counts=True)[1].max() >= FEWEST_EVENTS:
            return []
        return [
            f"The outcome '{self.spec.column}' is the same in nearly every row. "
            f"Training needs at least {FEWEST_EVENTS} rows that differ."
        ]

    def required_size(self, parameters: int, outcome: Array) -> int:
        return rows_for_score(parameters)

    def link(self, predicted: Any) -> Any:
        return predicted

    def inverse_link(self, linear: Array) -> Array:
        return linear

    def standardization(self, outcome: Array) -> tuple[float, float]:
        return float(outcome.mean()), float(outcome.std())

    def negative_log_likelihood(self, linear: Array, outcome: Array) -> Array:
        return (linear - outcome) ** 2 / 2

    def derivatives(self, linear: Array, outcome: Array) -> tuple[Array, Array]:
        return linear - outcome, np.ones(len(outcome))

    def dispersion(self, linear: Array, outcome: Array) -> float:
        return max((outcome - linear).var(), 1e-4)

    def confidence(self, linear: Array, outcome: Array) -> Array:
        return -np.abs(linear - outcome)

    def _interval(self, predicted: Array, margins: Array) -> Array:
        return np.stack([predicted - margins, predicted + margins]).clip(*self.limits)

    def result(self, linear: Array, margins: Array, base: float) -> Result:
        predicted = self.predicted(linear)
        return PredictedScore(predicted, *self._interval(predicted, margins))

    def statistics(
        self,
        outcome: Array,
        predicted: Array,
        training_mean: float,
        margins: Array | None,
        sampling: Array | None = None,
    ) -> dict[str, Statistic]:
        mean = partial(influence.mean, weights=sampling)
        squared = mean((predicted - outcome) ** 2)
        root = np.sqrt(squared.value)
        by_name = {
            "rmse": Statistic(root, squared.influence / (2 * root or 1)),
            "mae": mean(np.abs(predicted - outcome)),
            "dummy_mae": mean(np.abs(training_mean - outcome)),
            "bias": mean(predicted - outcome),
        }
        if margins is not None:
            low, high = self._interval(predicted, margins)
            inside = (low <= outcome) & (outcome <= high)
            by_name["coverage"] = mean(inside.astype(float), is_share=True)
            by_name["interval_width"] = mean(high - low)
        return by_name

    def tuning_loss(self, linear: Array, outcome: Array, weights: Array) -> float:
        return float(np.average(np.abs(linear - outcome), weights=weights))

    def mean_interval(self, rows: float, mean: float, variance: float) -> Estimate:
        margin = Z_95 * np.sqrt(variance / rows)
        return Estimate(value=mean, low=mean - margin, high=mean + margin)

    def similar_range(self, predicted: float, spread: float) -> Array:
        return predicted + SIMILAR_SPREADS * spread * np.array([-1, 1])

    def site_values(
        self, outcome: Array, predicted: Array, training_mean: float, margins: Array
    ) -> dict[str, Array]:
        low, high = self._interval(predicted, margins)
        return {
            "errors": predicted - outcome,
            "dummy_errors": training_mean - outcome,
            "beyond_interval": np.maximum(low - outcome, outcome - high),
        }

    def site_value_range(self, linear_range: Array, scale: float) -> Array:
        return 3 * scale * np.array([-1, 1])

    def from_site_values(self, values: dict[str, Array]) -> SiteResults:
        inside = (values["beyond_interval"] <= 0).astype(float)
        others = {
            "dummy_mae": influence.mean(np.abs(values["dummy_errors"])),
            "coverage": influence.mean(inside, is_share=True),
        }
        return np.zeros(len(values["errors"])), values["errors"], others
