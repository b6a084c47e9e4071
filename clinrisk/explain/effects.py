"""How a model's result changes with one answer. It needs no patient's row, so any model has it."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.eligibility import allowed
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Item, Layout
from clinrisk.explain.shapley import Predict

POINTS = 30


@dataclass(frozen=True)
class Effect:
    """The result at each of an item's values: on the typical form, and on an empty one."""

    item: Item
    values: Array
    adjusted: Array
    alone: Array


def typical_form(layout: Layout, encoder: Encoder) -> Array:
    """Each number at its mean, to three digits, and each other item at its commonest answer."""
    values = [np.argmax(s.shares) if s.shares else float(f"{s.mean:.3g}") for s in encoder.scales]
    form = np.array([values], dtype=np.float32)
    layout.derive(form)
    return form[0]


def with_values(layout: Layout, forms: Array, item: Item, values: Array) -> Array:
    """Shape (forms, values, items): each form with each of these answers to one item."""
    varied = np.repeat(forms, len(values), axis=0)
    varied[:, item.index] = np.tile(values, len(forms))
    layout.derive(varied)
    return varied.reshape(len(forms), len(values), forms.shape[1])


def effect_of(layout: Layout, encoder: Encoder, predict: Predict, item: Item) -> Effect:
    knots = encoder.scales[item.index].knots
    values = np.arange(len(item.categories), dtype=np.float64)
    if knots:
        values = np.unique([*knots, *np.linspace(knots[0], knots[-1], POINTS)])
    values = values[allowed(layout, item, values)]
    forms = np.stack([typical_form(layout, encoder), layout.blank()[0]])
    varied = with_values(layout, forms, item, values).reshape(-1, forms.shape[1])
    return Effect(item, values, *predict(varied).reshape(2, -1))
