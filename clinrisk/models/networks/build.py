"""Builds the untrained network that some settings describe."""

import torch

from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.features import Features
from clinrisk.models.networks.attentive import AttentiveNetwork
from clinrisk.models.networks.linear import LinearNetwork
from clinrisk.models.networks.mlp import PlainNetwork
from clinrisk.models.networks.network import Network
from clinrisk.models.networks.nonnegative import NonNegativeNetwork
from clinrisk.models.networks.tokens import Tokenizer
from clinrisk.spec.settings import Settings


def build_network(layout: Layout, encoder: Encoder, settings: Settings, seed: int = 0) -> Network:
    features = Features(layout, encoder)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if settings.family == "linear":
            return LinearNetwork(features=features)
        if settings.model == "mlp":
            return PlainNetwork(
                features=features,
                width=settings.width,
                layers=settings.layers,
                dropout=settings.dropout,
            )
        if settings.model == "nonnegative":
            return NonNegativeNetwork(layout=layout, features=features, width=settings.width)
        paper = settings.preset == "paper"
        network = AttentiveNetwork(
            tokenizer=Tokenizer(
                layout=layout, features=features, width=settings.width, paper=paper
            ),
            width=settings.width,
            layers=settings.layers,
            heads=settings.heads,
            ratio=settings.feed_forward_ratio,
            pre_norm=not paper,
        )
        network.sharpen(settings.attention_gain)
        return network
