"""The baseline: a linear model in which an unknown answer counts as the average one."""

from torch import Tensor, nn

from clinrisk.data.layout import Layout
from clinrisk.models.features import Features
from clinrisk.models.networks.network import Network, output_count
from clinrisk.spec.settings import Settings


class LinearNetwork(Network):
    def __init__(self, layout: Layout, features: Features, settings: Settings) -> None:
        super().__init__()
        self.features = features
        self.head = nn.Linear(features.columns, output_count(layout, settings))
        nn.init.zeros_(self.head.weight)

    def forward(self, answers: Tensor) -> Tensor:
        return self.head(self.features.centred(answers)).squeeze(1)
