"""Stops `make` before it installs into a Python that can't run clinrisk.

The Python under test runs this file, so it keeps to the syntax and the library of Python 3.6.
"""

import platform
import re
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
VENV = PROJECT / ".venv"
# The kernel of macOS 14, which the torch in constraints.txt needs.
OLDEST_DARWIN = 23


def oldest_python() -> str:
    settings = (PROJECT / "pyproject.toml").read_text(encoding="utf-8")
    return re.findall(r'requires-python = ">=([\d.]+)"', settings)[0]


def problem() -> str:
    """The cause and the cure, or nothing if this Python will do."""
    oldest, in_venv = oldest_python(), Path(sys.prefix).resolve() == VENV.resolve()
    subject = "The Python in .venv" if in_venv else sys.executable
    # The folder may hold packages that the user added, so only the user deletes it.
    delete = "delete .venv (rm -r .venv), " if in_venv else ""
    retry = f"{delete}then run make again with PYTHON=/path/to/that/python."

    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        # Rosetta reports an Intel processor, but the kernel's version still names the real one.
        if "ARM64" in platform.version():
            return (
                f"{subject} runs as an Intel program, under Rosetta, and PyTorch no longer "
                f"supports those. Install an arm64 build of Python {oldest} or later, {retry}"
            )
        return (
            "clinrisk can't be installed on an Intel Mac: it needs a recent PyTorch, and PyTorch "
            "has dropped Intel Macs. Run it in a Linux virtual machine or container on this Mac, "
            "or on another computer."
        )
    if platform.system() == "Darwin" and int(platform.release().split(".")[0]) < OLDEST_DARWIN:
        return (
            "The tested release of PyTorch needs macOS 14 or later. Update macOS, or try an older, "
            "untested PyTorch without make: python3 -m venv .venv && .venv/bin/pip install . && "
            ".venv/bin/clinrisk serve"
        )
    if sys.version_info < tuple(map(int, oldest.split("."))):
        return (
            f"{subject} is version {platform.python_version()}, and clinrisk needs {oldest} or "
            f"later. Install such a Python if you have none, {retry}"
        )
    if (VENV / "bin/python").is_symlink() and not (VENV / "bin/python").exists():
        return (
            "The Python that made .venv has been moved or removed. Delete .venv (rm -r .venv), "
            "then run make again."
        )
    return ""


if __name__ == "__main__":
    sys.exit(problem() or None)
