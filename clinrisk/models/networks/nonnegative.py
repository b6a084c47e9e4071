"""The non-negative MLP, in which an exposure can only add to the risk."""

import torch
from torch import Tensor, nn

from clinrisk.data.layout import Layout
from clinrisk.models.features import Features
from clinrisk.models.networks.network import Network, output_count
from clinrisk.spec.settings import Settings


class NonNegativeNetwork(Network):
    """Two ReLU layers with weights >= 0 and biases <= 0, under a free output bias."""

    counted: Tensor

    def __init__(self, layout: Layout, features: Features, settings: Settings) -> None:
        super().__init__()
        self.features, width = features, settings.width
        # An unticked option is no input at all, so that ticking it can only add.
        counted = torch.ones(features.categories)
        counted[features.first_category[len(layout.choices) :] + 1] = 0
        self.register_buffer("counted", counted, persistent=False)
        inputs = features.categories + len(layout.numbers) * (features.bins + 2)
        self.first = nn.Linear(inputs, width)
        self.second = nn.Linear(width, max(1, width // 2))
        self.head = nn.Linear(max(1, width // 2), output_count(layout, settings))
        # With no negative weights to cancel, the usual start would saturate the output.
        for layer, active in (
            (self.first, len(layout.items)),
            (self.second, width),
            (self.head, width // 2),
        ):
            nn.init.uniform_(layer.weight, 0, 2 / active)
            nn.init.zeros_(layer.bias)

    def inputs(self, answers: Tensor) -> Tensor:
        """One-hot answers. Unknown has an input of its own: all zeros is the healthiest patient.

        A number is shared between its two nearest knots, so its risk has no jumps at bin edges.
        """
        unknown = 1 - self.features.known(answers)[..., None]
        numbers = torch.cat([self.features.knot_shares(answers), unknown], dim=2).flatten(1)
        return torch.cat([self.features.one_hot(answers) * self.counted, numbers], dim=1)

    def forward(self, answers: Tensor) -> Tensor:
        return self.head(self.second(self.first(self.inputs(answers)).relu()).relu()).squeeze(1)

    @torch.no_grad()
    def start_at(self, score: float) -> None:
        # The layers start by adding about 1, and the bias is the lowest score.
        self.head.bias.fill_(score - 1)

    @torch.no_grad()
    def constrain(self) -> None:
        for layer in (self.first, self.second, self.head):
            layer.weight.clamp_(min=0)
        for layer in (self.first, self.second):
            layer.bias.clamp_(max=0)
