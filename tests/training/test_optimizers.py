import copy
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.nn.utils import parameters_to_vector

from clinrisk.base.files import APP_FOLDER
from clinrisk.data.encode import Encoder
from clinrisk.models.networks.build import build_network
from clinrisk.spec.settings import Settings
from clinrisk.training.neural.loop import take_steps
from clinrisk.training.neural.optimizers import make_optimizer, torch_optimizer
from tests.planted import LAYOUT, answers_of, events_of, planted_table


@pytest.mark.parametrize("name", ["adam", "adamw"])
def test_quick_adam_takes_the_same_steps_as_torchs_own(name):
    table, settings = planted_table(50, seed=0), Settings(optimizer=name, weight_decay=0.1)
    batch = torch.tensor(answers_of(table)), torch.tensor(events_of(table)).float()
    start = build_network(LAYOUT, Encoder.fitted(LAYOUT, answers_of(table), 4), settings, 0)
    start.unused = nn.Parameter(torch.ones(3))

    def trained(make):
        network = copy.deepcopy(start)
        optimizer = make(network, settings)
        list(take_steps(network, [batch] * 3, optimizer, nn.MSELoss(), [0.01, 0.03, 0.02]))
        return parameters_to_vector(network.parameters())

    assert torch.equal(trained(make_optimizer), trained(torch_optimizer))
    assert not torch.equal(trained(make_optimizer), parameters_to_vector(start.parameters()))


def test_training_does_not_wait_for_torchs_compiler():
    code = (
        "import sys, clinrisk; from tests.planted import SCHEMA, planted_table; "
        "table = planted_table(300, seed=0); "
        "clinrisk.train(table, schema=SCHEMA, device='cpu', members=1, epochs=2); "
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=APP_FOLDER, text=True)
    assert "torch._dynamo" not in modules.split()
