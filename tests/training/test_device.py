import pytest
import torch

from clinrisk import ClinriskError
from clinrisk.training import device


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
