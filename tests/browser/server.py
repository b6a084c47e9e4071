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


@contextmanager
def serving(home, *arguments, python=sys.executable):
    """Yields the app's address. Its output goes to `server.log` beside `home`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (home.parent / "server.log").open("ab") as log:
        server = subprocess.Popen(
            [python, "-m", "clinrisk", "serve", "--port", str(port), *arguments],
            env=os.environ | {"CLINRISK_HOME": str(home)},
            cwd=home.parent,
            stdout=log,
            stderr=log,
        )
    try:
        for _ in range(600):
            assert server.poll() is None, (home.parent / "server.log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
