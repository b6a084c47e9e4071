"""Each row's predictions by a model that never saw it."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.hide import hidden_copy
from clinrisk.evaluation.metrics import evaluate
from clinrisk.models.ensemble import Ensemble
from clinrisk.spec.card import Evaluation

WHOLE, HALF_BLANK = 0, 1


@dataclass
class HeldOut:
    """Arrays are NaN for a row that was in no test set."""

    rows: Rows
    binary: bool

    def __post_init__(self) -> None:
        # Whole or half blank; the prediction, then a score's interval; rows.
        self._values = np.full((2, 3, len(self.rows)), np.nan)
        self.raw = np.full(len(self.rows), np.nan)

    def record(self, ensemble: Ensemble, test: Array) -> None:
        answers = self.rows.answers[test]
        self.raw[test] = ensemble.raw(answers)
        blanked = hidden_copy(ensemble.layout, answers, int(test.argmax()), 0.5)
        for values, forms in zip(self._values, (answers, blanked), strict=True):
            values[0, test] = predicted = ensemble.predict(forms)
            if not self.binary:
                values[1:, test] = ensemble.interval(forms, predicted)

    @property
    def predicted(self) -> Array:
        return self._values[WHOLE, 0]

    @property
    def tested(self) -> Array:
        return ~np.isnan(self.predicted)

    @property
    def score_mean(self) -> float | None:
        return None if self.binary else float(self.rows.outcome.mean())

    def evaluation(self, among: Array | bool = True, forms: int = WHOLE) -> Evaluation:
        kept = self.tested & among
        predicted, *interval = self._values[forms][:, kept]
        outcome, patients = self.rows.outcome[kept], self.rows.patients[kept]
        return evaluate(outcome, predicted, patients, self.score_mean, interval)
