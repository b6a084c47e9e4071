"""The optimizer that a run's settings name."""

from typing import Any

import torch
from torch import nn
from torch.optim.adam import adam
from torch.optim.adamw import adamw

from clinrisk.spec.settings import Settings


class QuickAdam:
    """Torch's fused Adam or AdamW update, without its optimizer class.

    That class imports torch's compiler, which takes as long as training several small networks.
    """

    def __init__(self, network: nn.Module, settings: Settings) -> None:
        self.settings, self.parameters = settings, _trainable(network)
        self.param_groups: list[dict[str, Any]] = [{"lr": settings.learning_rate}]
        self.means = [torch.zeros_like(each) for each in self.parameters]
        self.squares = [torch.zeros_like(each) for each in self.parameters]
        self.counts = [each.new_zeros(()) for each in self.parameters]

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        states = zip(self.parameters, self.means, self.squares, self.counts, strict=True)
        reached = [(each, each.grad, *state) for each, *state in states if each.grad is not None]
        parameters, gradients, means, squares, counts = map(list, zip(*reached, strict=True))
        update = adamw if self.settings.optimizer == "adamw" else adam
        update(
            parameters,
            gradients,
            means,
            squares,
            [],
            counts,
            lr=self.param_groups[0]["lr"],
            weight_decay=self.settings.weight_decay,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            fused=True,
            amsgrad=False,
            maximize=False,
        )


Optimizer = QuickAdam | torch.optim.Optimizer


def make_optimizer(network: nn.Module, settings: Settings) -> Optimizer:
    make = torch_optimizer if settings.optimizer == "rmsprop" else QuickAdam
    return make(network, settings)


def torch_optimizer(network: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    """As one of torch's own classes, which Opacus can wrap."""
    parameters, rate, decay = _trainable(network), settings.learning_rate, settings.weight_decay
    if settings.optimizer == "rmsprop":
        return torch.optim.RMSprop(parameters, rate, weight_decay=decay, momentum=0.9)
    kind = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return kind(parameters, rate, weight_decay=decay, fused=True)


def _trainable(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.numel()]
