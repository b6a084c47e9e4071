"""Chooses where to train, and recognizes a GPU's failure."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import torch
from threadpoolctl import ThreadpoolController

from clinrisk.base.errors import ClinriskError, shorten

CPU_BUILD_ADVICE = (
    "This computer has an NVIDIA card, but the installed torch is a CPU-only build. To use the "
    "card, run `pip uninstall torch`, then the CUDA install command from "
    "https://pytorch.org/get-started/locally/ in the same environment."
)
DRIVER_ADVICE = (
    "This computer has an NVIDIA card, but torch can't use it. Check that `nvidia-smi` lists the "
    "card, that CUDA_VISIBLE_DEVICES doesn't hide it, and that the driver is up to date."
)
# Torch has classes for only some of a GPU's errors. The others name the backend in their text, as
# in "CUDA error: CUBLAS_STATUS_ALLOC_FAILED" or "not currently implemented for the MPS device".
BACKEND_ERROR = re.compile(r"CUDA (driver |kernel )?error|'CUDA' backend|cuDNN|NVRTC|\bMPS\b")


@dataclass(frozen=True)
class Device:
    name: str
    description: str
    advice: str = ""


CPU = Device("cpu", "CPU")


def has_nvidia_card() -> bool:
    return shutil.which("nvidia-smi") is not None or Path("/proc/driver/nvidia/version").exists()


def choose_device(requested: str = "auto") -> Device:
    """CUDA if present, else Apple's MPS, else the CPU; or the one that was asked for."""
    available = {}
    if torch.cuda.is_available():
        for index in range(torch.cuda.device_count()):
            name = f"cuda:{index}"
            available[name] = Device(name, f"{torch.cuda.get_device_name(index)} (CUDA)")
    advice = ""
    if not available and has_nvidia_card():
        advice = CPU_BUILD_ADVICE if torch.version.cuda is None else DRIVER_ADVICE
    if torch.backends.mps.is_available():
        available["mps"] = Device("mps", "Apple GPU (MPS)")
    if requested == "auto":
        return next(iter(available.values()), Device(CPU.name, CPU.description, advice))
    available["cpu"] = CPU
    name = "cuda:0" if requested == "cuda" else requested
    if name not in available:
        raise ClinriskError(
            f"The device '{requested}' is not available here. "
            f"Choose auto or {' or '.join(available)}. {advice}".strip()
        )
    return available[name]


def device_failure(error: Exception) -> str | None:
    """What went wrong, as in "ran out of memory". None if the error is not a GPU's own."""
    text = " ".join(str(error).split())
    has_device_class = isinstance(error, torch.OutOfMemoryError | torch.AcceleratorError)
    if not (has_device_class or BACKEND_ERROR.search(text)):
        return None
    if "out of memory" in text.lower():
        return "ran out of memory"
    return f"could not run an operation ({shorten(text, 120)})"


@contextmanager
def gpu_hidden() -> Iterator[None]:
    """Keeps work on the CPU from touching a GPU that may be full or broken.

    Torch's optimizers ask for CUDA's current stream at every step, even for weights on the CPU.
    CUDA_VISIBLE_DEVICES can't prevent that, because it is read only once in a process.
    """
    if not torch.cuda.is_available():
        yield
        return
    with patch.object(torch.cuda, "is_available", lambda: False):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread_if(small: bool) -> Iterator[None]:
    """On small work, threads spend longer waiting for each other than they save."""
    if not small:
        yield
        return
    threads = torch.get_num_threads()
    # The controller can't see the MKL that is built into torch.
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(threads)
