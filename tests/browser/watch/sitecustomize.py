"""Put on a server's path, this notes every host that it looks up and every file that it writes."""

import os
import sys

if log := os.environ.get("CLINRISK_WATCH"):
    _descriptor = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def _note(event, arguments):
        line = None
        if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            line = f"host {arguments[1][0]}"
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            line = f"host {arguments[0]}"
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            line = f"file {arguments[0]}"
        if line:
            os.write(_descriptor, f"{line}\n".encode())

    sys.addaudithook(_note)
