"""The baseline: a linear model in which an unknown answer counts as the average one."""

import torch
from torch import Tensor, nn

from clinrisk.models.features import Features
from clinrisk.models.network import Network


class LinearNetwork(Network):
    owner: Tensor

    def __init__(self, *, features: Features) -> None:
        super().__init__()
        self.features = features
        owner = features.first_category.repeat_interleave(torch.tensor(features.sizes).long())
        self.register_buffer("owner", owner, persistent=False)
        self.head = nn.Linear(features.categories + len(features.numbers), 1)
        nn.init.zeros_(self.head.weight)

    def inputs(self, answers: Tensor) -> Tensor:
        """Centred one-hot levels and standardized numbers, all 0 where unknown."""
        one_hot = self.features.one_hot(answers)
        levels = (one_hot - self.features.shares) * (1 - one_hot[:, self.owner])
        return torch.cat([levels, self.features.standardized(answers)], dim=1)

    def forward(self, answers: Tensor) -> Tensor:
        return self.head(self.inputs(answers)).squeeze(1)
