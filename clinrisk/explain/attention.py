"""What can be said of attention maps, and how far their members agree."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array

CELLS = ("True positives", "False negatives", "False positives", "True negatives")
FEWEST_MEMBERS_FOR_PAIRS = 3
CHANCE_PAIRS = 0.05


def confusion_cells(outcome: Array, risk: Array, threshold: float) -> Array:
    """Each row's position in CELLS."""
    return (2 * (outcome == 0) + (risk < threshold)).astype(int)


def received(weights: Array) -> Array:
    """The share of attention that each key gets, averaged over the queries."""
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

    Pairs are judged after taking out what each key receives from everyone. A pair is stable if
    every member ranks it so high that chance would put one there in only 1 model of 20.
    """
    members, questions, _ = maps.shape
    specific = maps - received(maps)[:, None]
    duos = list(itertools.combinations(range(members), 2))
    stable: list[tuple[int, int]] = []
    if members >= FEWEST_MEMBERS_FOR_PAIRS and questions > 2:
        off_diagonal = ~np.eye(questions, dtype=bool)
        top_share = min(0.1, (CHANCE_PAIRS / off_diagonal.sum()) ** (1 / members))
        bars = np.quantile(specific[:, off_diagonal], 1 - top_share, axis=1)
        agreed = (specific > bars[:, None, None]).all(axis=0) & off_diagonal
        # A much-attended key varies most, and so fills the top ranks by chance. The query must
        # also be the one that attends to it most, in every member.
        agreed &= (specific == specific.max(axis=1, keepdims=True)).all(axis=0)
        stable = [(int(query), int(key)) for query, key in np.argwhere(agreed)]
    return Stability(
        received=float(
            np.mean([correlation(received(maps[a]), received(maps[b])) for a, b in duos])
        ),
        pairs=float(np.mean([correlation(specific[a], specific[b]) for a, b in duos])),
        stable_pairs=stable,
    )
