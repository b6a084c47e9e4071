"""A generalized additive model: each answer adds its own amount, and an unknown one nothing."""

import numpy as np
import torch
from torch import Tensor, nn

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Layout
from clinrisk.models.features import Features
from clinrisk.models.networks.network import Network, output_count
from clinrisk.spec.settings import Settings


class AdditiveNetwork(Network):
    """A value at each level, and a piecewise linear curve through each number's knots."""

    def __init__(self, layout: Layout, features: Features, settings: Settings) -> None:
        super().__init__()
        self.features = features
        inputs = features.categories + len(layout.numbers) * (features.bins + 1)
        self.head = nn.Linear(inputs, output_count(layout, settings))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, answers: Tensor) -> Tensor:
        numbers = self.features.knot_shares(answers).flatten(1)
        return self.head(torch.cat([self.features.one_hot(answers), numbers], dim=1)).squeeze(1)

    @torch.no_grad()
    def set_effects(self, intercept: float, values: list[Array], output: int = 0) -> None:
        """`values` has each item's effect at each of its levels or knots."""
        features = self.features
        levels = [np.r_[0, values[index]] for index in features.discrete]
        curves = [
            np.pad(values[i], (0, features.bins + 1 - len(values[i]))) for i in features.numbers
        ]
        self.head.weight[output] = torch.from_numpy(np.concatenate([*levels, *curves]))
        self.head.bias[output] = intercept
