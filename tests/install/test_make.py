"""`make` refuses a Python that can't run clinrisk, before it installs or deletes anything."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from clinrisk.base.files import APP_FOLDER

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")

OLD = "sys.version_info = (3, 9, 6); platform.python_version = lambda: '3.9.6'"
MAC = (
    "platform.system = lambda: 'Darwin'; platform.machine = lambda: '{}'; "
    "platform.release = lambda: '23.6.0'; "
    "platform.version = lambda: 'Darwin Kernel Version 23.6.0: root:xnu/RELEASE_{}'"
)
INTEL_MAC = MAC.format("x86_64", "X86_64")
ROSETTA = MAC.format("x86_64", "ARM64_T8103")
APPLE_SILICON = MAC.format("arm64", "ARM64_T8103")
MACOS_13 = APPLE_SILICON.replace("23.6.0", "22.6.0")


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Runs make in a copy of the project, where each Python pretends and nothing is installed."""
    monkeypatch.chdir(tmp_path)
    Path("scripts").mkdir()
    for name in ("Makefile", "pyproject.toml", "constraints.txt", "scripts/check_python.py"):
        shutil.copy(APP_FOLDER / name, name)

    def run(target, pretence=""):
        Path("sitecustomize.py").write_text(f"import platform, sys\n{pretence}")
        done = subprocess.run(
            ["make", target, f"PYTHON={sys.executable}", "INSTALL=touch installing; true"],
            env={"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert bool(done.returncode) != Path("installing").exists(), done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("pretence", "cause", "cure"),
    [
        (OLD, "is version 3.9.6, and clinrisk needs 3.11", "PYTHON="),
        (INTEL_MAC, "PyTorch has dropped Intel Macs", "Linux virtual machine"),
        (ROSETTA, "under Rosetta", "arm64 build"),
        (MACOS_13, "needs macOS 14", "pip install ."),
    ],
    ids=["old", "intel", "rosetta", "macos-13"],
)
def test_no_venv_is_made_with_an_unfit_python(make, pretence, cause, cure):
    said = make("run", pretence)
    assert cause in said and cure in said and "rm -r" not in said
    assert not Path(".venv").exists()


@pytest.mark.parametrize("target", ["run", "test"])
def test_a_venv_of_an_old_python_is_named_and_kept(make, target):
    venv.create(".venv", symlinks=True)
    said = make(target, OLD)
    assert "The Python in .venv is version 3.9.6" in said and "rm -r .venv" in said
    assert Path(".venv/bin/python").exists()


def test_a_venv_whose_python_is_gone_is_named_and_kept(make):
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/python").symlink_to("uninstalled")
    assert "moved or removed. Delete .venv" in make("run")
    assert Path(".venv/bin/python").is_symlink()


@pytest.mark.parametrize("pretence", ["", APPLE_SILICON], ids=["here", "apple-silicon"])
def test_a_fit_python_goes_on_to_install(make, pretence):
    venv.create(".venv", symlinks=True)
    assert make(".venv/installed", pretence) == ""


@pytest.mark.parametrize("target", [".venv/installed", ".venv/installed-dev"])
def test_changed_constraints_are_installed(make, target):
    venv.create(".venv", symlinks=True)
    make(target)

    def planned(*flags):
        return subprocess.check_output(["make", "--dry-run", target, *flags], text=True)

    assert "--editable" not in planned()
    installs = [
        line for line in planned("--what-if=constraints.txt").splitlines() if "pip install" in line
    ]
    assert installs and all("PIP_CONSTRAINT=constraints.txt" in line for line in installs)
