"""A penalty on moving the result against the directions that a schema expects."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from clinrisk.base.arrays import Array
from clinrisk.data.encode import Encoder
from clinrisk.data.hide import hide_some_rows
from clinrisk.data.layout import Layout
from clinrisk.explain.directions import ordered_answers
from clinrisk.models.networks.network import Network
from clinrisk.spec.settings import Settings

PAIRS, PAIRS_PER_STEP = 65_536, 64
LONGEST_STEP = 3


def direction_penalty(
    network: Network,
    layout: Layout,
    encoder: Encoder,
    answers: Array,
    settings: Settings,
    seed: int,
    ranking: Callable[[Tensor], Tensor],
) -> Callable[[], Tensor] | None:
    """Each call gives the hinge loss of the next pairs of forms. `ranking` rises with a result."""
    if not settings.direction_penalty or not any(item.expected for item in layout.asked):
        return None
    pairs = cycle(_pairs(layout, encoder, answers, seed).split(PAIRS_PER_STEP, dim=1))

    def penalty() -> Tensor:
        forms = next(pairs).flatten(0, 1).to(network.head.weight.device)
        lower, higher = ranking(network(forms)).view(2, -1)
        return settings.direction_penalty * (lower - higher).relu().mean()

    return penalty


def _pairs(layout: Layout, encoder: Encoder, answers: Array, seed: int) -> Tensor:
    """Shape (2, pairs, items): forms that differ in one answer. The second should score higher."""
    rng, items = np.random.default_rng(seed), [item for item in layout.asked if item.expected]
    rows = torch.from_numpy(answers[rng.integers(len(answers), size=PAIRS)])
    forms = hide_some_rows(layout, rows, 0.5, 1.0, torch.Generator().manual_seed(seed)).numpy()
    pairs, varied = np.stack([forms, forms]), rng.integers(len(items), size=PAIRS)
    for number, item in enumerate(items):
        values, chosen = ordered_answers(layout, encoder, item), np.flatnonzero(varied == number)
        if len(values) > 1:
            first = rng.integers(len(values) - 1, size=len(chosen))
            steps = rng.integers(LONGEST_STEP, size=len(chosen)) + 1
            second = (first + steps).clip(max=len(values) - 1)
            order = [second, first] if item.expected == "lowers" else [first, second]
            pairs[:, chosen, item.index] = values[order]
    for side in pairs:
        layout.derive(side)
    return torch.from_numpy(pairs)
