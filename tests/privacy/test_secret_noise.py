"""Nothing that is saved or seeded can rebuild a secret draw.

Each source is tested alone: in a whole run, one that is fresh would hide another that is not.
"""

import random

import numpy as np
import pytest
import torch

import clinrisk
from clinrisk.data.cohort import read_cohort
from clinrisk.federated.journal import Journal
from clinrisk.federated.private_site import PrivateSite
from clinrisk.privacy.noise import noised_table
from clinrisk.spec.settings import Budget, Settings
from clinrisk.training.neural import dp_sgd
from clinrisk.training.trainer import Trainer
from tests.planted import LAYOUT, SCHEMA, planted_table

TABLE = planted_table(300, 0)
ROWS = read_cohort(LAYOUT, TABLE).rows


def gradient_noise():
    """The loss has no gradient, so the noise is all that the step follows."""
    layer = torch.nn.Linear(20, 1)
    with dp_sgd.made_private(layer, torch.optim.SGD(layer.parameters()), 1, 1) as optimizer:
        (0 * layer(torch.ones(1, 20))).sum().backward()
        optimizer.step()
    return layer.weight.grad


def sampled_rows():
    ((_, outcome),) = dp_sgd.poisson_batches(LAYOUT, ROWS, Settings(), 0.5, 1, "cpu")
    return outcome


def split():
    return PrivateSite(LAYOUT, ROWS, Budget(epsilon=1), Journal(), Trainer("cpu")).parts


def input_noise():
    return noised_table(LAYOUT, TABLE, 10)["age"]


@pytest.mark.parametrize("draw", [gradient_noise, sampled_rows, split, input_noise])
def test_a_secret_draw_differs_though_every_global_seed_is_the_same(draw):
    def seeded():
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        return np.asarray(draw())

    assert not np.array_equal(seeded(), seeded())


def test_the_secret_generator_has_too_many_seeds_to_try():
    # A seed of 256 bits fails this by chance once in 2 ** 64 runs.
    assert dp_sgd.secret_generator().bit_generator.seed_seq.entropy.bit_length() > 192


@pytest.mark.slow
def test_the_seed_in_the_file_does_not_rebuild_the_model():
    table = planted_table(3_000, 0)
    choices = {"schema": SCHEMA, "model": "logistic", "dp_epsilon": 2, "seed": 1}
    first = clinrisk.train(table, **choices)
    with pytest.warns(UserWarning, match="1 earlier run"):
        second = clinrisk.train(table, **choices, spend_again=True)
    assert not first.ensemble.members[0].head.weight.equal(second.ensemble.members[0].head.weight)
    assert first.ensemble.encoder != second.ensemble.encoder
