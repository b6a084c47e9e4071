"""Which patients a model is not for."""

from itertools import compress

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Item, Layout
from clinrisk.spec.clinical import Criterion


def items_of(layout: Layout, criterion: Criterion) -> list[Item]:
    items = layout.by_question[criterion.question]
    return [item for item in items if not item.option or item.option.name in criterion.excludes]


def deciding_items(layout: Layout) -> set[int]:
    """The items that the rules read, with the inputs of any that is derived."""
    indices = {item.index for rule in layout.schema.eligibility for item in items_of(layout, rule)}
    return indices | {index for derived in indices for index in layout.derived.get(derived, [])}


def _breaks(criterion: Criterion, item: Item, values: Array) -> Array:
    if item.option:
        return values == 1
    if item.categories:
        return np.isin(values, [item.categories.index(label) for label in criterion.excludes])
    low, high = (
        np.float32(np.nan if end is None else end) for end in (criterion.min, criterion.max)
    )
    return (values < low) | (values > high)


def allowed(layout: Layout, item: Item, values: Array) -> Array:
    """Which of these answers to an item leave a patient eligible."""
    broken = np.zeros(len(values), bool)
    for rule in layout.schema.eligibility:
        if item in items_of(layout, rule):
            broken |= _breaks(rule, item, values)
    return ~broken


def exclusions(layout: Layout, answers: Array) -> Array:
    """For each row, the reason of the first rule that it breaks, or ""."""
    reasons = np.full(len(answers), "", dtype=object)
    for rule in reversed(layout.schema.eligibility):
        for item in items_of(layout, rule):
            reasons[_breaks(rule, item, answers[:, item.index])] = rule.reason
    return reasons


def unchecked(layout: Layout, answers: Array) -> list[str]:
    """For each row, the reasons of the rules that its answers leave open."""
    rules = layout.schema.eligibility
    is_open = np.zeros((len(answers), len(rules)), bool)
    for position, rule in enumerate(rules):
        indices = [item.index for item in items_of(layout, rule)]
        is_open[:, position] = np.isnan(answers[:, indices]).any(axis=1)
    reasons = [rule.reason for rule in rules]
    return [" ".join(dict.fromkeys(compress(reasons, row))) for row in is_open.tolist()]
