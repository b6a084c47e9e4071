"""What a GPU asks of the training loop, as far as a machine without one can check it."""

import numpy as np
import pytest
import torch
from scipy.special import expit, logit
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.models.calibration import ScoreDistortion
from clinrisk.models.networks.network import build_network
from clinrisk.outcomes.binary import Binary
from clinrisk.spec.settings import Settings
from clinrisk.training.neural.loop import (
    learning_rates,
    make_optimizer,
    shuffled_batches,
    take_steps,
)
from clinrisk.training.objectives import loss_for
from tests.planted import LAYOUT, answers_of, events_of, planted_table, true_risk

NETWORKS = ["attentive", "nonnegative", "mlp"]
CROSS_ENTROPY = loss_for(Binary(), ScoreDistortion())


class DevicesRead(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.types = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        self.types |= {each.device.type for each in tensors}
        return func(*args, **(kwargs or {}))


def untrained(table, settings):
    network = build_network(LAYOUT, Encoder.fitted(LAYOUT, answers_of(table), 4), settings, 0)
    network.start_at(logit(events_of(table).mean()))
    return network


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_step_neither_reads_a_value_back_nor_leaves_the_device(kind):
    # Tensors on "meta" hold no values, so whatever would make a GPU wait raises an error.
    table, settings = planted_table(50, seed=0), Settings(model=kind)
    network = untrained(table, settings).to("meta")
    batch = torch.tensor(answers_of(table), device="meta"), torch.empty(50, device="meta")
    # Torch's fused Adam refuses this device, and needs no test of ours.
    optimizer = torch.optim.SGD(network.parameters())
    with DevicesRead() as read:
        losses = list(take_steps(network, [batch] * 2, optimizer, CROSS_ENTROPY, [0.01] * 2))
    assert len(losses) == 2
    assert read.types == {"meta"}


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.slow
def test_half_precision_learns_the_planted_risk_as_well_as_full(kind):
    table, fresh = planted_table(4000, seed=0), planted_table(1000, seed=1)
    settings = Settings(model=kind, epochs=10, batch_size=200, learning_rate=0.02)

    def error(half_precision):
        network, generator = untrained(table, settings), torch.Generator().manual_seed(0)
        network.seed_dropout(0)
        rows = Rows(answers_of(table), events_of(table), np.arange(len(table)), Binary())
        steps = take_steps(
            network,
            shuffled_batches(LAYOUT, rows, settings, generator),
            make_optimizer(network, settings),
            CROSS_ENTROPY,
            learning_rates(settings, 200),
            half_precision=half_precision,
        )
        list(steps)
        risks = expit(network.score(answers_of(fresh)))
        return np.abs(risks - true_risk(fresh)).mean()

    half, full = error(half_precision=True), error(half_precision=False)
    assert half != full
    assert half < min(full + 0.01, true_risk(fresh).std() / 4)
