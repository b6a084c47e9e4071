"""Summaries of attention maps, and their stability across an ensemble's members."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows

CELLS = ("True positives", "False negatives", "False positives", "True negatives")
NO_CELL = len(CELLS)
FEWEST_MEMBERS_FOR_PAIRS = 3
FAMILY_WISE_ERROR = 0.05


def confusion_cells(rows: Rows, risk: Array, threshold: float) -> Array:
    """Each row's cell of the confusion matrix, as an index into CELLS. A censored row has none."""
    outcome, weights = rows.weighted
    return np.where(weights > 0, 2 * (outcome == 0) + (risk < threshold), NO_CELL)


def received(weights: Array) -> Array:
    """Each key's mean attention over the queries: (..., query, key) to (..., key)."""
    return weights.mean(axis=-2)


def correlation(first: Array, second: Array) -> float:
    centred = [part.ravel() - part.mean() for part in (first, second)]
    scale = np.linalg.norm(centred[0]) * np.linalg.norm(centred[1])
    return float(centred[0] @ centred[1] / scale) if scale else 0.0


def rank_agreement(first: Array, second: Array) -> float:
    """Spearman's correlation."""
    return correlation(*(pd.Series(part.ravel()).rank().to_numpy() for part in (first, second)))


@dataclass(frozen=True)
class Stability:
    received: float
    pairs: float
    stable_pairs: list[tuple[int, int]]


def stability(maps: Array) -> Stability:
    """Mean correlations between two or more members' maps (members, query, key).

    Pairs are judged after subtracting each key's mean over the queries. A pair is stable if
    every member ranks it so high that chance would put one there in only 1 model of 20.
    """
    members, questions, _ = maps.shape
    residuals = maps - received(maps)[:, None]
    stable: list[tuple[int, int]] = []
    if members >= FEWEST_MEMBERS_FOR_PAIRS and questions > 2:
        off_diagonal = ~np.eye(questions, dtype=bool)
        top_share = min(0.1, (FAMILY_WISE_ERROR / off_diagonal.sum()) ** (1 / members))
        thresholds = np.quantile(residuals[:, off_diagonal], 1 - top_share, axis=1)
        agreed = (residuals > thresholds[:, None, None]).all(axis=0) & off_diagonal
        # A much-attended key varies most, and so fills the top ranks by chance. The query must
        # also be the one that attends to it most, in every member.
        agreed &= (residuals == residuals.max(axis=1, keepdims=True)).all(axis=0)
        stable = [(int(query), int(key)) for query, key in np.argwhere(agreed)]
    by_key = np.mean([correlation(*pair) for pair in combinations(received(maps), 2)])
    by_pair = np.mean([correlation(*pair) for pair in combinations(residuals, 2)])
    return Stability(received=float(by_key), pairs=float(by_pair), stable_pairs=stable)
