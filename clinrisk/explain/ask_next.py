"""Which unanswered items are worth asking."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Item, Layout
from clinrisk.explain.likely import LatentClasses, possible_answers
from clinrisk.explain.shapley import Predict

SUGGESTIONS = 3
# A share of the standard deviation of predictions between patients.
NEGLIGIBLE = 0.1
MOST_ANSWERS_TRIED = 16


@dataclass(frozen=True)
class Advice:
    suggestions: list[tuple[Item, float]]
    settled: bool


def is_askable(item: Item) -> bool:
    """Care received tells of a diagnosis already made, so asking it teaches a clinician nothing."""
    return not (item.question.care_marker or (item.option and item.option.care_marker))


def expected_moves(
    layout: Layout, encoder: Encoder, classes: LatentClasses, predict: Predict, answers: Array
) -> Array:
    """The standard deviation of the prediction over each item's possible answers: (rows, items).

    It is NaN for an item that is answered, derived or not askable.
    """
    possible, probabilities = possible_answers(encoder), classes.chances(encoder, answers)
    trials, forms = [], []
    for item in filter(is_askable, layout.asked):
        rows = np.flatnonzero(np.isnan(answers[:, item.index]))
        tried = np.argsort(-probabilities[item.index].mean(axis=0), kind="stable")[
            :MOST_ANSWERS_TRIED
        ]
        form = np.repeat(answers[rows], len(tried), axis=0)
        form[:, item.index] = np.tile(possible[item.index][tried], len(rows))
        trials.append((item.index, rows, probabilities[item.index][rows][:, tried]))
        forms.append(form)
    moves = np.full(answers.shape, np.nan)
    if not forms:
        return moves
    stacked = np.concatenate(forms)
    layout.derive(stacked)
    results = np.split(predict(stacked), np.cumsum([len(form) for form in forms])[:-1])
    for (index, rows, weights), result in zip(trials, results, strict=True):
        weights = weights / weights.sum(axis=1, keepdims=True)
        result = result.reshape(weights.shape)
        # Around their own mean: a shift that every answer would bring is no information.
        centred = result - (weights * result).sum(axis=1, keepdims=True)
        moves[rows, index] = np.sqrt((weights * centred**2).sum(axis=1))
    return moves


def advise(layout: Layout, moves: Array, spread: float) -> Advice:
    """Rank one row's `moves` (items,). `spread` is the cohort's SD of predictions."""
    ranked = [index for index in np.argsort(-moves, kind="stable") if not np.isnan(moves[index])]
    return Advice(
        suggestions=[(layout.items[index], float(moves[index])) for index in ranked[:SUGGESTIONS]],
        settled=bool(np.sqrt(np.nansum(moves**2)) < NEGLIGIBLE * spread),
    )
