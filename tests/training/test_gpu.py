"""Training on a real GPU. Every test here is skipped on a machine that has none."""

import subprocess
import sys

import numpy as np
import pytest

import clinrisk
from clinrisk.training.device import choose_device
from tests import simulated_hazards
from tests.fixtures import FIXTURES
from tests.planted import SCHEMA, SCORE_SCHEMA, planted_table, scored_table, true_risk, true_score

pytestmark = [
    pytest.mark.skipif(choose_device().name == "cpu", reason="needs a GPU"),
    pytest.mark.slow,
]
NETWORKS = ["attentive", "nonnegative", "mlp"]
OLDER_MODEL = FIXTURES / "model-v1-mlp.clinrisk"
QUICK = ["--target", "ill", "--members", 1, "--epochs", 2, "--out", "m"]


@pytest.fixture
def trained_on_gpu(tmp_path):
    """Trains a model, and returns it as loaded from its file, which is always onto the CPU."""

    def train(table, **options):
        clinrisk.train(table, notify=print, **options).save(tmp_path / "m")
        model = clinrisk.load(tmp_path / "m")
        assert model.card.device == choose_device().description
        return model

    return train


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_network_learns_the_planted_risk(kind, trained_on_gpu):
    model = trained_on_gpu(planted_table(24_000, seed=0), schema=SCHEMA, model=kind)
    rows = planted_table(1_000, seed=1)
    assert np.abs(model.predict(rows)["risk"] - true_risk(rows)).mean() < 0.03


def test_a_network_learns_the_planted_numeric_outcome(trained_on_gpu):
    model = trained_on_gpu(scored_table(24_000, seed=0), schema=SCORE_SCHEMA)
    rows = scored_table(1_000, seed=1)
    assert np.abs(model.predict(rows)["prediction"] - true_score(rows)).mean() < 3


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_forecast_learns_the_planted_incidence(kind, trained_on_gpu):
    table, rows = simulated_hazards.cohort(24_000), simulated_hazards.cohort(1_000, seed=1)
    model = trained_on_gpu(table, target="status", model=kind, **simulated_hazards.FLAGS)
    truth = simulated_hazards.true_curves(rows)[:, 0, -1]
    assert np.abs(model.predict(rows, notify=print)["risk"] - truth).mean() < 0.04


@pytest.mark.parametrize(
    "command",
    [
        ["train", "d.csv", *QUICK, "--preset", "paper"],
        ["train", "d.csv", *QUICK, "--positive-share", 0.5],
        ["train", "d.csv", *QUICK, "--optimizer", "rmsprop"],
        ["train", "d.csv", *QUICK, "--dp-epsilon", 8, "--public-schema"],
        ["federate", "d.csv", *QUICK, "--parts", 2, "--model", "mlp"],
        ["federate", "d.csv", *QUICK, "--parts", 2, "--mode", "concurrent"],
        ["study", "compare", "d.csv", "--target", "ill", "--model", "mlp", "--folds", 2],
        ["noise", OLDER_MODEL, "d.csv", "--epsilon", 5, "--public-schema", "--out", "m"],
    ],
    ids=["paper", "resampled", "rmsprop", "dp", "incremental", "concurrent", "study", "noise"],
)
def test_no_command_falls_back_to_the_cpu(command, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted_table(2_000, seed=0).to_csv("d.csv", index=False)
    status, _, said = run(*command)
    assert status == 0, said
    assert "on the CPU" not in said


# Each breaks CUDA for the rest of its process, so it runs in a process of its own.
FAULTS = {
    "ran out of memory": "torch.cuda.set_per_process_memory_fraction(1e-6)",
    "could not run an operation": (
        "loop.make_optimizer = lambda network, settings, make=loop.make_optimizer: ("
        "network.head.bias[torch.tensor([99]).cuda()].item() if network.head.bias.is_cuda "
        "else make(network, settings))"
    ),
}


@pytest.mark.skipif(not choose_device().name.startswith("cuda"), reason="needs CUDA")
@pytest.mark.parametrize("cause", FAULTS)
def test_training_survives_a_real_failure_of_the_gpu(cause):
    program = f"""
import torch, clinrisk
from clinrisk.training.neural import loop
from tests.planted import SCHEMA, planted_table
{FAULTS[cause]}
model = clinrisk.train(planted_table(600, 0), schema=SCHEMA, members=1, epochs=2, notify=print)
print("Trained on", model.card.device)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert cause in done.stdout
    assert done.stdout.endswith("Trained on CPU\n")
