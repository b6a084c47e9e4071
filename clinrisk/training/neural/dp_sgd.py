"""DP-SGD: per-sample gradient clipping, the Gaussian mechanism, and Rényi accounting."""

import math
import secrets
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from opacus import GradSampleModule
from opacus.accountants.analysis import rdp
from opacus.grad_sample import register_grad_sampler
from opacus.optimizers import DPOptimizer
from scipy.optimize import brentq
from torch import Tensor, nn

from clinrisk.data.cohort import Rows
from clinrisk.data.hide import hide_some_rows
from clinrisk.data.layout import Layout
from clinrisk.models.networks.network import Network
from clinrisk.models.networks.tokens import BinnedNumbers, QuestionVectors
from clinrisk.spec.settings import Budget, Settings
from clinrisk.training.neural.loop import Batch
from clinrisk.training.neural.losses import Loss

CLIPPED_NORM = 1.0
# Opacus's own orders stop at 63, which can't show an epsilon under about 0.15.
ORDERS = [1.25, 1.5, 1.75, 2.5, 3.5, *range(2, 16), *np.geomspace(16, 1024, 25).round()]
# The noise multiplier, sampling rate and number of steps of a subsampled Gaussian mechanism.
Releases = tuple[float, float, int]


def epsilon_spent(history: Sequence[Releases], delta: float) -> float:
    divergences = sum(
        rdp.compute_rdp(q=rate, noise_multiplier=noise, steps=count, orders=ORDERS)
        for noise, rate, count in history
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimal order")
        return float(rdp.get_privacy_spent(orders=ORDERS, rdp=divergences, delta=delta)[0])


@cache
def noise_for(budget: Budget, rate: float, count: int, *earlier: Releases) -> float:
    """The least noise multiplier with which these releases, and the earlier ones, keep to it."""

    def excess(log_noise: float) -> float:
        history = [*earlier, (math.exp(log_noise), rate, count)]
        return epsilon_spent(history, budget.delta) - budget.epsilon

    return math.exp(brentq(excess, -3, 12, xtol=1e-3) + 2e-3)


def secret_generator() -> np.random.Generator:
    """Seeded by the system and never stored. Torch's CPU generator keeps only 32 bits of a seed."""
    return np.random.default_rng(secrets.randbits(256))


@register_grad_sampler(BinnedNumbers)
def _number_gradients(
    layer: BinnedNumbers, inputs: list[Tensor], backprops: Tensor
) -> dict[nn.Parameter, Tensor]:
    return {layer.steps: layer.basis(*inputs)[..., None] * backprops[:, :, None]}


@register_grad_sampler(QuestionVectors)
def _question_gradients(
    layer: QuestionVectors, inputs: list[Tensor], backprops: Tensor
) -> dict[nn.Parameter, Tensor]:
    return {layer.vectors: backprops}


class _SecretNoise(DPOptimizer):
    def clip_and_accumulate(self) -> None:
        # One row's overflow would spoil the whole sum, and so give that row away.
        for parameter in self.params:
            parameter.grad_sample = parameter.grad_sample.nan_to_num(0.0, 0.0, 0.0)
        super().clip_and_accumulate()

    def add_noise(self) -> None:
        rng, deviation = secret_generator(), self.noise_multiplier * self.max_grad_norm
        for parameter in self.params:
            noise = torch.from_numpy(rng.normal(0, deviation, parameter.shape)).to(parameter)
            parameter.grad = parameter.summed_grad.view_as(parameter) + noise


@contextmanager
def made_private(
    network: Network, optimizer: torch.optim.Optimizer, noise: float, batch_size: float
) -> Iterator[DPOptimizer]:
    """Within this, the optimizer clips per-sample gradients and adds noise to their sum.

    The loss must be `summed`. `batch_size` is the expected one, by which that sum is divided.
    """
    for parameter in network.parameters():
        parameter.requires_grad_(parameter.numel() > 0)
    # The strict check refuses buffers. Ours come from the encoder, and no row changes them.
    hooks = GradSampleModule(network, loss_reduction="sum", strict=False)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Full backward hook")
            yield _SecretNoise(
                optimizer,
                noise_multiplier=noise,
                max_grad_norm=CLIPPED_NORM,
                expected_batch_size=batch_size,
            )
    finally:
        hooks.to_standard_module()


def poisson_batches(
    layout: Layout, rows: Rows, settings: Settings, rate: float, steps: int, device: str
) -> Iterator[Batch]:
    """Poisson sampling from a secret generator, as the accountant assumes."""
    rng = secret_generator()
    generator = torch.Generator(device).manual_seed(secrets.randbits(63))
    for _ in range(steps):
        batch = rows.take(rng.random(len(rows)) < rate)
        arrays = (batch.answers, batch.outcome) if len(batch) else (layout.blank(), [np.nan])
        answers, outcome = (torch.as_tensor(a, dtype=torch.float32, device=device) for a in arrays)
        share, skew = settings.hidden_share, settings.hidden_skew
        yield hide_some_rows(layout, answers, share, skew, generator), outcome


def summed(loss: Loss) -> Loss:
    """A batch's total loss, from its mean.

    Under a mean, the batch's size would decide whether a row's gradient overflows, so one more row
    could change the gradients of all the others. An empty batch must still get its noise. It comes
    as one row with no outcome, and counts as no rows.
    """
    return lambda scores, outcome: loss(scores, outcome.nan_to_num()) * (~outcome.isnan()).sum()
