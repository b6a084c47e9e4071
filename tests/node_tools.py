"""The checks that come from npm. `make test` installs them where there is npm."""

import json
import subprocess
from pathlib import Path

import pytest

MODULES = Path(__file__).parents[1] / "node_modules"
needs_node = pytest.mark.skipif(not MODULES.exists(), reason="needs `npm ci`")


def fhir_faults(resources):
    """For each resource, what each of two independent validators finds wrong with it."""
    command = ["node", Path(__file__).with_name("validate_fhir.mjs")]
    return json.loads(subprocess.check_output(command, input=json.dumps(resources).encode()))
