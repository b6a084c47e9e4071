"""`clinrisk serve`."""

import argparse
import os
import subprocess
import sys

from clinrisk.base.errors import ClinriskError
from clinrisk.base.files import APP_FOLDER, check_port
from clinrisk.cli.flags import Commands, add_command, add_repeatable


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", run, "start the app")
    parser.add_argument("--port", type=int, default=8501, metavar="N", help="default: 8501")
    parser.add_argument("--host", default="127.0.0.1", metavar="H", help="default: 127.0.0.1")
    text = "the name by which browsers reach the app, as behind a proxy"
    add_repeatable(parser, "--allow-host", "NAME", text)


def run(arguments: argparse.Namespace) -> None:
    from clinrisk.workspace.accounts import setup_message

    host, port = arguments.host, arguments.port
    if not 0 < port < 65536:
        raise ClinriskError(f"A port lies between 1 and 65535, got {port}. Choose another --port.")
    check_port(host, port, "Choose another --port or --host.")
    names = ["localhost", "127.0.0.1", "::1", *arguments.allow_host]
    if host not in ("localhost", "127.0.0.1", "::1"):
        # Beyond loopback everyone signs in, so the Host check is no longer the only guard.
        names.append(host if arguments.allow_host else "*")
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    if message := setup_message(f"http://{shown}:{port}"):
        print(message, flush=True)
    os.environ["CLINRISK_SERVING"] = "1"
    command = [
        *(sys.executable, "-P", "-m", "clinrisk.ui.server", "run", str(APP_FOLDER / "app.py")),
        *(f"--server.address={host}", f"--server.port={port}"),
        *(f"--server.allowedHosts={name}" for name in names),
    ]
    if os.name == "posix":
        # Replacing this process lets a service manager's signals reach it.
        os.execv(sys.executable, command)
    subprocess.run(command, check=False)
