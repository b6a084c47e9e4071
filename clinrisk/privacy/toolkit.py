"""The only module that touches ai-privacy-toolkit, with the parts that it gets wrong replaced.

It imports slowly, so this module is imported only when a step runs.
"""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from apt.anonymization import Anonymize
    from apt.minimization import GeneralizeToRepresentative
    from apt.utils.datasets import ArrayDataset
    from apt.utils.models import Model

# For each column: the thresholds that it is split at, or None if it is needed exactly.
Splits = list[list[float] | None]


@contextmanager
def _silenced() -> Iterator[None]:
    with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        yield


class _Anonymizer(Anonymize):
    """Gives each group one real row's values. The toolkit's modes would erase rare answers."""

    def __init__(self, k: int, columns: Array) -> None:
        super().__init__(k, list(range(columns.shape[1])), is_regression=True)
        self.columns, self.rng = columns, np.random.default_rng(0)
        self.donors = np.arange(len(columns))

    def _find_sample_nodes(self, samples: Array) -> Array:
        return self._anonymizer.apply(samples)

    def _find_representatives(
        self, x: Array, trained_on: Array, cells: Iterable[dict[str, Any]]
    ) -> None:
        table, leaves = pd.DataFrame(self.columns), self._find_sample_nodes(trained_on)
        deviation = (table - table.groupby(leaves).transform("median")).abs() / table.std()
        deviation = deviation.fillna(deviation.groupby(leaves).transform("mean")).fillna(0)
        # Distance counts only in non-binary columns that the tree relies on. Elsewhere the
        # choice is random, which keeps a column's distribution.
        weights = self._anonymizer.feature_importances_ * (table.nunique() > 2)
        weights = weights.where(weights > 0.02, 0)
        distance = (deviation @ weights).round(9) + 1e-10 * self.rng.random(len(x))
        nearest = distance.groupby(leaves).idxmin()
        self.donors = nearest[leaves].to_numpy()
        for cell in cells:
            cell["representative"] = dict(enumerate(x[nearest[cell["id"]]]))


def group_donors(columns: Array, guide: Array, k: int) -> Array:
    """Each row's donor: the representative of its group of k or more with a similar `guide`."""
    anonymizer = _Anonymizer(k, columns)
    # The tree sees a missing value as one below all the others.
    with _silenced():
        filled = np.where(np.isnan(columns), np.nanmin(columns, axis=0, initial=0.0) - 1, columns)
        anonymizer.anonymize(ArrayDataset(filled, guide))
    return anonymizer.donors


class _AgreementScorer(Model):
    """Scores the form that the minimizer last proposed, and not the toolkit's joint cells."""

    def __init__(self, score: Callable[[], float]) -> None:
        self._score = score

    def score(self, test_data: object, **options: object) -> float:
        return self._score()

    def fit(self, train_data: object, **options: object) -> None:
        raise NotImplementedError

    def predict(self, x: object, **options: object) -> None:
        raise NotImplementedError


class _Minimizer(GeneralizeToRepresentative):
    """The toolkit's tree and search. Its ranges are wrong after pruning, so we read the tree."""

    def __init__(
        self, agreement: Callable[[Splits], float], target: float, by_importance: list[int]
    ) -> None:
        # It crashes when the accuracy equals the target exactly.
        super().__init__(_AgreementScorer(self._score_proposal), target + 1e-9, is_regression=True)
        self.agreement, self.generalized = agreement, list(by_importance)
        self.proposed: Splits = [None] * len(by_importance)
        self.accepted = self.proposed
        self._generalizations: dict[str, Any] = {}

    def _score_proposal(self) -> float:
        score = self.agreement(self.proposed)
        if score >= self.target_accuracy:
            self.accepted = self.proposed
        return score

    def _generalize(self, data: pd.DataFrame, prepared: object, nodes: list[int]) -> pd.DataFrame:
        tree, leaves, stack = self._dt.tree_, set(nodes), [0]
        cuts: dict[int, set[float]] = {column: set() for column in self.generalized}
        while stack:
            if (node := stack.pop()) not in leaves:
                cuts.get(tree.feature[node], set()).add(float(tree.threshold[node]))
                stack += [tree.children_left[node], tree.children_right[node]]
        self.proposed = [sorted(cuts[c]) if c in cuts else None for c in range(data.shape[1])]
        return data

    def _remove_feature_from_generalization(self, *unused: object) -> int | None:
        return self.generalized.pop(0) if self.generalized else None

    def _attach_cells_representatives(self, *unused: object) -> None:
        """The form has its own representatives, one for each bin of each question."""

    def calculate_ncp(self, samples: object) -> float:
        """Its normalized certainty penalty crashes on numpy 2, and can fall outside its range."""
        return np.nan


def tree_splits(
    columns: Array, guide: Array, agreement: Callable[[Splits], float], target: float
) -> Splits:
    """The thresholds of the shallowest tree for `guide` whose bins keep the target agreement."""
    table = pd.DataFrame(columns)
    filled = table.fillna(table.median()).fillna(0)
    with _silenced():
        importance = filled.corrwith(pd.Series(guide)).abs().fillna(0)
        ranked = list(importance.sort_values(ascending=False).index)
        minimizer = _Minimizer(agreement, target, ranked)
        minimizer.fit(dataset=ArrayDataset(filled.to_numpy(), guide))
    return minimizer.accepted
