"""A real federation over Flower's streaming transport, which carries messages and never code.

Flower's newer SuperLink takes runs, with their code, from anyone who can reach its port.
"""

import logging
import os
import tempfile
from pathlib import Path

# Flower reads these as it is imported. With them it sends nothing out, and writes nothing.
os.environ.update(
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    FLWR_HOME=str(Path(tempfile.gettempdir()) / f"clinrisk-flower-{os.urandom(8).hex()}"),
)
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
logging.getLogger("flwr").disabled = True
