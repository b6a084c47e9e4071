"""Starts the real app and a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
NGINX_FOLDERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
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


def running_nginx(folder, site, port):
    """`site` is the content of the http block, and listens at `port`."""
    paths = "".join(f"{name}_temp_path {name};" for name in NGINX_FOLDERS)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr warn; events {}\n"
        f"http {{ access_log off; {paths}\n{site} }}"
    )
    command = [NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    return listening(command, port, folder / "nginx.log")


@contextmanager
def serving(home, *arguments, python=sys.executable):
    """Yields the app's address. Its output goes to `server.log` beside `home`."""
    port = free_port()
    command = [python, "-m", "clinrisk", "serve", "--port", str(port), *arguments]
    environment = os.environ | {"CLINRISK_HOME": str(home)}
    with listening(command, port, home.parent / "server.log", env=environment):
        yield f"http://127.0.0.1:{port}"
