"""Starts the real app and a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, log_path, host="127.0.0.1", **options):
    """Yields a server's process once it listens, and ends it afterwards."""
    with log_path.open("ab") as log:
        server = subprocess.Popen(command, cwd=log_path.parent, stdout=log, stderr=log, **options)
    try:
        for _ in range(600):
            assert server.poll() is None, log_path.read_text()
            with suppress(OSError), socket.create_connection((host, port)):
                break
            time.sleep(0.1)
        yield server
    finally:
        server.kill()
        server.wait()


@contextmanager
def serving(home, *arguments, python=sys.executable):
    """Yields the app's address. Its output goes to `server.log` beside `home`."""
    port = free_port()
    command = [python, "-m", "clinrisk", "serve", "--port", str(port), *arguments]
    environment = os.environ | {"CLINRISK_HOME": str(home)}
    with listening(command, port, home.parent / "server.log", env=environment):
        yield f"http://127.0.0.1:{port}"
