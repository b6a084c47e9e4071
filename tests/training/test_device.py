import numpy as np
import pytest
import torch

import clinrisk
from clinrisk import ClinriskError
from clinrisk.training import device
from tests.planted import SCHEMA, planted_table, true_risk


def pretend(monkeypatch, *, cuda=False, mps=False, card=False):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "a card")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.version, "cuda", "13.0" if cuda else None)
    monkeypatch.setattr(device, "has_nvidia_card", lambda: card)


@pytest.mark.parametrize(
    ("present", "expected"),
    [({"cuda": True, "mps": True}, "cuda:0"), ({"mps": True}, "mps"), ({}, "cpu")],
)
def test_the_best_device_is_chosen(present, expected, monkeypatch):
    pretend(monkeypatch, **present)
    chosen = device.choose_device()
    assert (chosen.name, chosen.advice) == (expected, "")


def test_a_card_beside_a_cpu_build_gets_the_fix(monkeypatch):
    pretend(monkeypatch, card=True)
    assert "CPU-only build" in device.choose_device().advice
    with pytest.raises(ClinriskError, match=r"'cuda' is not available.*pip uninstall torch"):
        device.choose_device("cuda")


@pytest.mark.skipif(device.choose_device().name == "cpu", reason="needs a GPU")
@pytest.mark.parametrize("kind", ["attentive", "nonnegative"])
def test_a_model_trained_on_a_gpu_runs_on_the_cpu(kind, tmp_path):
    clinrisk.train(planted_table(24_000, seed=0), schema=SCHEMA, model=kind).save(tmp_path / "m")
    model, rows = clinrisk.load(tmp_path / "m"), planted_table(1_000, seed=1)
    assert model.card.device != "CPU"
    assert np.abs(model.predict(rows)["risk"] - true_risk(rows)).mean() < 0.03
