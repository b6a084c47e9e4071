"""Starts Streamlit's server. `clinrisk serve` runs this module."""

import signal
import sys

from clinrisk.streamlit_internals.patches import run_patched_command

if __name__ == "__main__":
    # Uvicorn raises the signal again once it has shut down, which would report a failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    run_patched_command()
