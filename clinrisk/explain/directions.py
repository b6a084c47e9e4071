"""Where a model moves the result against the direction that its schema expects."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.eligibility import allowed, exclusions
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Item, Layout
from clinrisk.explain.effects import with_values
from clinrisk.explain.likely import possible_answers
from clinrisk.explain.likely_range import LikelyForms
from clinrisk.explain.shapley import Predict


@dataclass(frozen=True)
class Direction:
    """`reversals` has, for each patient, the largest move in the wrong direction."""

    item: Item
    reversals: Array
    # The two answers between which the largest of them all occurs.
    between: tuple[float, float]


def reversal(
    layout: Layout, predict: Predict, forms: Array, item: Item, values: Array
) -> Direction:
    """Each form is given each of these answers, in rising order."""
    results = predict(with_values(layout, forms, item, values).reshape(-1, forms.shape[1]))
    rising = results.reshape(len(forms), -1) * (-1 if item.expected == "lowers" else 1)
    falls = np.maximum.accumulate(rising, axis=1) - rising
    worst, end = np.unravel_index(falls.argmax(), falls.shape)
    start = rising[worst, : end + 1].argmax()
    return Direction(item, falls.max(axis=1), (float(values[start]), float(values[end])))


def ordered_answers(layout: Layout, encoder: Encoder, item: Item) -> Array:
    """The eligible answers over which an item's expected direction holds, in rising order."""
    values = possible_answers(encoder)[item.index]
    if (start := getattr(item.question, "expected_from", None)) is not None:
        values = np.r_[start, values[values > start]]
    return values[allowed(layout, item, values)]


def expected_directions(likely: LikelyForms, predict: Predict) -> list[Direction]:
    """On full forms drawn from the latent classes, so that no patient's row is needed."""
    layout, encoder = likely.layout, likely.encoder
    items = [item for item in layout.asked if item.expected]
    if not items:
        return []
    (forms,) = likely.completed(layout.blank())
    forms, found = forms[exclusions(layout, forms) == ""], []
    for item in items:
        if len(forms) and len(values := ordered_answers(layout, encoder, item)):
            found.append(reversal(layout, predict, forms, item, values))
    return found
