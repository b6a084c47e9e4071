"""Starts the processes that run jobs, in the way that each operating system needs."""

import subprocess
import sys
from typing import Any


def _start(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    # -P keeps the current folder from shadowing installed modules.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        **options,
    )


def start_detached(module: str) -> subprocess.Popen[bytes]:
    """Start a process that outlives this one, a Ctrl+C and the closing of the terminal."""
    if sys.platform == "win32":
        # CREATE_NO_WINDOW gives it a hidden console, which its children share. Under
        # DETACHED_PROCESS each child would open a window, and end when someone closed that.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            # A terminal or a service manager may end every process in its job object.
            return _start(module, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:
            # This job object forbids breaking away. The work can still be done inside it.
            return _start(module, creationflags=flags)
    return _start(module, start_new_session=True)


def start_worker(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    if sys.platform == "win32":
        return _start(module, *arguments, creationflags=subprocess.BELOW_NORMAL_PRIORITY_CLASS)
    return _start(module, *arguments)
