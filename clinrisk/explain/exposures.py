"""For the non-negative MLP: its lowest risk, and what each exposure adds to it."""

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Item, Layout
from clinrisk.explain.likely import possible_answers
from clinrisk.explain.shapley import Predict


def exposures(
    layout: Layout, encoder: Encoder, predict: Predict
) -> tuple[float, list[tuple[Item, float, float]]]:
    """The prediction for the lowest complete form, and each item's worst answer with what it adds.

    The lowest form is found by two sweeps of coordinate descent.
    """
    possible = possible_answers(encoder)
    form = np.array([values[len(values) // 2] for values in possible], dtype=np.float32)

    def varied(item: Item) -> tuple[Array, Array]:
        forms = np.tile(form, (len(possible[item.index]), 1))
        forms[:, item.index] = possible[item.index]
        layout.derive(forms)
        return forms, predict(forms)

    for item in layout.asked * 2:
        forms, predicted = varied(item)
        form = forms[predicted.argmin()]
    lowest, added = float(predict(form[None])[0]), []
    for item in layout.asked:
        forms, predicted = varied(item)
        worst = forms[predicted.argmax(), item.index]
        added.append((item, float(worst), float(predicted.max() - lowest)))
    return lowest, sorted(added, key=lambda entry: -entry[2])
