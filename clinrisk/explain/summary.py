"""What a model file keeps about its cohort, so that pages need no patient's row."""

from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from clinrisk.base.arrays import Array
from clinrisk.explain.likely import LatentClasses

HIDING_ORDERS = ("Most Shapley importance first", "At random", "Most attention first")


@dataclass(frozen=True)
class CohortSummary:
    """Averages over held-out rows, apart from the classes and counts, which are over all rows.

    A model without attention has empty attention arrays, and no third deletion curve.
    """

    class_sizes: Array
    class_shares: Array
    rare_levels: Array  # (pairs, 2): an item, and a level of it that under 10 rows had
    rows: Array  # (1,)
    importance: Array  # (questions,): mean absolute Shapley value
    hidden_counts: Array  # (steps,)
    hiding_curves: Array  # (HIDING_ORDERS, steps): mean absolute change in the prediction
    attention: Array  # (members, layers, heads, query, key)
    cell_attention: Array  # (confusion cells, layers, heads, query, key), NaN if withheld
    cell_rows: Array  # (confusion cells,), 0 if withheld

    @classmethod
    def without_cohort(cls, classes: LatentClasses, rare: list[tuple[int, int]]) -> "CohortSummary":
        """For a model whose rows were never in one place, or may not be summarized."""
        empty = np.zeros(0)
        return cls(
            class_sizes=classes.sizes,
            class_shares=classes.shares,
            rare_levels=np.array(rare, dtype=np.int64).reshape(-1, 2),
            rows=np.zeros(1, dtype=np.int64),
            importance=empty,
            hidden_counts=empty,
            hiding_curves=empty,
            attention=empty,
            cell_attention=empty,
            cell_rows=empty,
        )

    @property
    def has_cohort(self) -> bool:
        return bool(self.rows[0])

    @property
    def classes(self) -> LatentClasses:
        return LatentClasses(self.class_sizes, self.class_shares)

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in vars(self).items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "CohortSummary":
        return cls(**safetensors.numpy.load(content))
