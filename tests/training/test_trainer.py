"""The way back to the CPU, with a simulated GPU. `test_gpu.py` breaks a real one."""

from contextlib import nullcontext

import pytest
import torch

import clinrisk
from clinrisk.data.cohort import read_cohort
from clinrisk.models.networks.network import Network
from clinrisk.training.device import CPU, Device
from clinrisk.training.trainer import FELL_BACK, Trainer
from tests.fixtures import FIXTURES
from tests.jobs.running import submit, work_here
from tests.planted import LAYOUT, SCHEMA, planted_table

TABLE = planted_table(400, seed=0)
QUICK = {"members": 1, "epochs": 1}
OLDER_MODEL = FIXTURES / "model-v1-mlp.clinrisk"
FLAGS = ["--target", "ill", "--members", 1, "--epochs", 1, "--out", "m"]


@pytest.fixture(autouse=True)
def broken_gpu(monkeypatch):
    def fail(*arguments):
        raise torch.AcceleratorError("CUDA error: unspecified launch failure")

    monkeypatch.setattr(
        "clinrisk.training.trainer.choose_device",
        lambda name: CPU if name == "cpu" else Device("cuda:0", "a card"),
    )
    monkeypatch.setattr(Network, "to", lambda self, device: self if device == "cpu" else fail())
    # What an optimizer's step asks of torch, on a machine with a GPU.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch._C, "_accelerator_getAccelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", fail)


def test_the_result_is_the_model_that_the_cpu_would_have_trained():
    said = []
    fallen = clinrisk.train(TABLE, schema=SCHEMA, notify=said.append, **QUICK)
    direct = clinrisk.train(TABLE, schema=SCHEMA, notify=print, device="cpu", **QUICK)
    assert fallen.to_bundle().weights == direct.to_bundle().weights
    assert fallen.card.device == "CPU"
    assert "a card could not run an operation" in said[-1] == fallen.card.warnings[-1]


def test_all_of_the_work_starts_again_with_the_cpus_batch_size(monkeypatch):
    calls = []

    def train_ensemble(layout, rows, settings, device, report):
        calls.append((device, settings.batch_size))
        if len(calls) == 2:
            raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr("clinrisk.training.trainer.train_ensemble", train_ensemble)
    trainer, rows = Trainer(), read_cohort(LAYOUT, planted_table(50_000, 0)).rows
    trainer.run(lambda: [trainer.train(LAYOUT, rows, {}) for _ in range(2)])
    assert calls == [("cuda:0", 1_024)] * 2 + [("cpu", 128)] * 2
    assert trainer.notices == [f"{FELL_BACK}, because a card ran out of memory."]


@pytest.mark.parametrize(
    ("error", "falls_back"),
    [
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"), True),
        (NotImplementedError("'aten::x' is not currently implemented for the MPS device."), True),
        (RuntimeError("shape '[3]' is invalid for input of size 2"), False),
        (RuntimeError("Expected all tensors to be on the same device: cuda:0 and cpu"), False),
        (TypeError("unsupported operand type(s)"), False),
    ],
)
def test_only_the_devices_own_errors_start_the_work_again(error, falls_back):
    trainer = Trainer()

    def work():
        if trainer.device != CPU:
            raise error
        return "done"

    with nullcontext() if falls_back else pytest.raises(type(error)):
        assert trainer.run(work) == "done"
    assert len(trainer.notices) == falls_back
    assert torch.cuda.is_available()


@pytest.mark.parametrize(
    "command",
    [
        ["train", "d.csv", *FLAGS],
        ["train", "d.csv", *FLAGS, "--dp-epsilon", 8, "--public-schema"],
        ["federate", "d.csv", *FLAGS, "--parts", 2, "--model", "mlp"],
        ["study", "compare", "d.csv", "--target", "ill", "--model", "mlp", "--folds", 2],
        ["noise", OLDER_MODEL, "d.csv", "--epsilon", 5, "--public-schema", "--out", "m"],
    ],
    ids=["train", "dp", "federate", "study", "noise"],
)
@pytest.mark.slow
def test_every_command_falls_back_and_says_so_once(command, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("d.csv", index=False)
    status, _, said = run(*command)
    assert (status, said.count(FELL_BACK)) == (0, 1)


def test_an_estimator_falls_back():
    with pytest.warns(UserWarning, match=FELL_BACK):
        model = clinrisk.RiskClassifier(**QUICK).fit(TABLE.drop(columns="ill"), TABLE["ill"])
    assert model.score(TABLE, TABLE["ill"]) > 0.7


def test_a_job_falls_back_and_shows_the_notice():
    job = work_here(submit(TABLE, QUICK, device="auto"))
    assert (job.state, FELL_BACK in job.progress["notice"]) == ("done", True)
