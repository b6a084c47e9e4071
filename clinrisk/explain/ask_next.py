"""Which unanswered items are worth asking."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.eligibility import allowed
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Item, Layout
from clinrisk.explain.effects import with_values
from clinrisk.explain.likely import LatentClasses, possible_answers
from clinrisk.explain.shapley import Predict

SUGGESTIONS = 3
# A share of the standard deviation of predictions between patients.
NEGLIGIBLE = 0.1
MOST_ANSWERS_TRIED = 16


@dataclass(frozen=True)
class NextQuestions:
    """Each suggestion has its typical move of the result, or its chance to cross a threshold.

    An eligibility question has None in their place.
    """

    suggestions: list[tuple[Item, float | None]]
    can_stop: bool


def is_askable(item: Item) -> bool:
    """Care received tells of a diagnosis already made, so asking it teaches a clinician nothing."""
    return not (item.question.care_marker or (item.option and item.option.care_marker))


def _trials(
    layout: Layout, encoder: Encoder, classes: LatentClasses, predict: Predict, answers: Array
) -> Iterator[tuple[int, Array, Array, Array]]:
    """Each askable item, the rows that leave it open, and each answer's chance and result there."""
    possible, probabilities = possible_answers(encoder), classes.chances(encoder, answers)
    trials, forms = [], []
    for item in filter(is_askable, layout.asked):
        rows, values = np.flatnonzero(np.isnan(answers[:, item.index])), possible[item.index]
        chances = probabilities[item.index][rows] * allowed(layout, item, values)
        tried = np.argsort(-probabilities[item.index].mean(axis=0), kind="stable")
        tried = tried[:MOST_ANSWERS_TRIED]
        trials.append((item.index, rows, chances[:, tried].clip(min=1e-12)))
        forms.append(
            with_values(layout, answers[rows], item, values[tried]).reshape(-1, answers.shape[1])
        )
    if not forms:
        return
    results = np.split(
        predict(np.concatenate(forms)), np.cumsum([len(form) for form in forms])[:-1]
    )
    for (index, rows, weights), result in zip(trials, results, strict=True):
        yield (
            index,
            rows,
            weights / weights.sum(axis=1, keepdims=True),
            result.reshape(weights.shape),
        )


def _spread(weights: Array, results: Array) -> Array:
    # Around their own mean: a shift that every answer would bring is no information.
    centred = results - (weights * results).sum(axis=1, keepdims=True)
    return np.sqrt((weights * centred**2).sum(axis=1))


def expected_moves(
    layout: Layout, encoder: Encoder, classes: LatentClasses, predict: Predict, answers: Array
) -> Array:
    """The standard deviation of the prediction over each item's possible answers: (rows, items).

    It is NaN for an item that is answered, derived or not askable.
    """
    moves = np.full(answers.shape, np.nan)
    for index, rows, weights, results in _trials(layout, encoder, classes, predict, answers):
        moves[rows, index] = _spread(weights, results)
    return moves


def moving_questions(layout: Layout, moves: Array) -> list[tuple[Item, float]]:
    """Rank one row's `moves` (items,)."""
    ranked = [index for index in np.argsort(-moves, kind="stable") if not np.isnan(moves[index])]
    return [(layout.items[index], float(moves[index])) for index in ranked]


def are_negligible(moves: Array, spread: float) -> bool:
    """`spread` is the standard deviation of the cohort's predictions."""
    return bool(np.sqrt(np.nansum(moves**2)) < NEGLIGIBLE * spread)


def deciding_questions(
    layout: Layout,
    encoder: Encoder,
    classes: LatentClasses,
    predict: Predict,
    row: Array,
    threshold: float,
) -> list[tuple[Item, float]]:
    """Rank by the chance of crossing the threshold, times how far: the value of the information.

    Near the threshold any answer may cross it, so the chance alone would favour weak ones.
    """
    is_above, ranked = predict(row[None])[0] >= threshold, []
    for index, rows, weights, results in _trials(layout, encoder, classes, predict, row[None]):
        if len(rows):
            chances = weights * ((results >= threshold) != is_above)
            regret = round(float((chances * np.abs(results - threshold)).sum()), 5)
            ranked.append(
                (regret, float(_spread(weights, results)[0]), float(chances.sum()), index)
            )
    return [(layout.items[index], chance) for *_, chance, index in sorted(ranked, reverse=True)]
