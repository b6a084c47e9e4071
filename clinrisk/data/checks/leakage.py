"""Finds columns that give the outcome away, through their values or through their blanks."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Item, Layout

# Risk factors seldom make an outcome eight times likelier; tests for it and its results do.
LEAKING_RATIO = 8.0
# The commoner outcome is easier to be sure of, as with heart disease in the young.
CERTAIN_RATIO = 50.0
COVERAGE = 0.25
HIGHEST_AUROC = 0.93
HIGHEST_CORRELATION = 0.95
FEWEST_ROWS = 8
MOST_CLASSES_TO_COMBINE = 6
MOST_ROWS = 200_000
ADVICE = "If it was recorded because of the outcome, or after it, leave it out."


def leakage_warnings(layout: Layout, answers: Array, outcome: Array) -> list[str]:
    """`outcome` holds scores, or a number for each class."""
    sample = np.random.default_rng(0).permutation(len(outcome))[:MOST_ROWS]
    outcome = outcome[sample]
    classes = np.unique(outcome, return_inverse=True)[1]
    warnings = []
    for item in layout.asked if len(outcome) else ():
        values = answers[sample, item.index]
        if layout.outcome_type.has_classes:
            evidence = _separates_classes(item, values, classes)
        else:
            evidence = _follows_score(values, outcome)
        if evidence:
            warnings.append(f"Possible leakage: '{item.column}' {evidence}. {ADVICE}")
    return warnings


def _follows_score(values: Array, outcome: Array) -> str | None:
    known = ~np.isnan(values)
    ranks = [pd.Series(part[known]).rank() for part in (values, outcome)]
    if known.sum() < 3 * FEWEST_ROWS or min(rank.std() for rank in ranks) == 0:
        return None
    correlation = ranks[0].corr(ranks[1])
    if abs(correlation) < HIGHEST_CORRELATION:
        return None
    return f"alone nearly gives the outcome (rank correlation {correlation:.2f})"


def _splits(classes: int) -> list[Array]:
    """Each way to call some classes the event, since the user may not have chosen yet."""
    if classes > MOST_CLASSES_TO_COMBINE:
        return list(np.eye(classes, dtype=bool))
    return [np.array(split) for split in itertools.product([False, True], repeat=classes)][1:-1]


def _separates_classes(item: Item, values: Array, classes: Array) -> str | None:
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    members = [classes == each for each in range(classes.max() + 1)]
    by_value = np.array([np.bincount(codes, mask[known], len(distinct)) for mask in members])
    by_blank = np.array([np.bincount(known, mask, 2) for mask in members])
    if any(_has_high_ratio(*counts, LEAKING_RATIO) for counts in _two_classes(by_blank)):
        return "is left blank for one outcome far more often than for the other"
    if any(_values_separate(item, *counts) for counts in _two_classes(by_value)):
        return "alone nearly gives the outcome for many patients"
    return None


def _two_classes(counts: Array) -> Iterator[tuple[Array, Array]]:
    """The counts with and without the event, for each split that leaves enough of both."""
    for split in _splits(len(counts)):
        inside, outside = counts[split].sum(axis=0), counts[~split].sum(axis=0)
        if min(inside.sum(), outside.sum()) >= FEWEST_ROWS:
            yield inside, outside


def _has_high_ratio(inside: Array, outside: Array, ratio: float) -> bool:
    """Whether some value covers a good part of one class, with a likelihood ratio this high."""
    covered = inside / inside.sum()
    enough = (covered >= COVERAGE) & (inside >= FEWEST_ROWS)
    # Half a row is added so that a small table doesn't give a large ratio by chance.
    return bool((enough & (covered >= ratio * (outside + 0.5) / outside.sum())).any())


def _values_separate(item: Item, inside: Array, outside: Array) -> bool:
    rarer = inside.sum() <= outside.sum()
    if item.categories:
        if _has_high_ratio(inside, outside, LEAKING_RATIO if rarer else CERTAIN_RATIO):
            return True
        # Ranked by their own outcomes, rare levels would look perfect, so they count as one.
        common = inside + outside >= 3 * FEWEST_ROWS
        inside, outside = (np.r_[part[common], part[~common].sum()] for part in (inside, outside))
        order = np.argsort(inside / (inside + outside).clip(min=1))
        inside, outside = inside[order], outside[order]
    elif rarer:
        for way in (1, -1):
            tails = inside[::way].cumsum(), outside[::way].cumsum()
            only_inside = tails[0][tails[1] <= 0.002 * outside.sum()].max(initial=0)
            if only_inside >= max(2 * COVERAGE * inside.sum(), 2 * FEWEST_ROWS):
                return True
    auroc = inside @ (outside.cumsum() - outside / 2) / (inside.sum() * outside.sum())
    return bool(max(auroc, 1 - auroc) >= HIGHEST_AUROC)
