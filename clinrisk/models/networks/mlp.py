"""The QoL paper's plain multi-layer perceptron."""

import torch
from torch import Tensor, nn

from clinrisk.data.layout import Layout
from clinrisk.models.features import Features
from clinrisk.models.networks.network import Network, output_count
from clinrisk.spec.settings import Settings


class PlainNetwork(Network):
    """ReLU layers over centred inputs, in which an unknown answer counts as the average one."""

    def __init__(self, layout: Layout, features: Features, settings: Settings) -> None:
        super().__init__()
        self.features, self.dropout, width = features, settings.dropout, settings.width
        sizes = [features.columns, *[width] * (settings.layers - 1)]
        self.hidden = nn.ModuleList(nn.Linear(inputs, width) for inputs in sizes)
        self.head = nn.Linear(width, output_count(layout, settings))
        self.generator: torch.Generator | None = None

    def seed_dropout(self, seed: int) -> None:
        # A generator of its own leaves the caller's global random state alone.
        self.generator = torch.Generator(self.head.weight.device).manual_seed(seed)

    def forward(self, answers: Tensor) -> Tensor:
        values = self.features.centred(answers)
        for layer in self.hidden:
            values = layer(values).relu()
            if self.training and self.dropout:
                kept = torch.empty_like(values).bernoulli_(
                    1 - self.dropout, generator=self.generator
                )
                values = values * kept / (1 - self.dropout)
        return self.head(values).squeeze(1)
