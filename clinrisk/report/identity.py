"""How a result that leaves the app names the model behind it."""

import hashlib
import json
from dataclasses import dataclass

from clinrisk.models.bundle import Bundle


@dataclass(frozen=True)
class Identity:
    name: str
    # Its number in the workspace, with 0 for a shipped model. A model file has none.
    version: int | None = None

    def __str__(self) -> str:
        if self.version is None:
            return self.name
        return f"{self.name}, {f'version {self.version}' if self.version else 'as shipped'}"


def fingerprint(bundle: Bundle) -> str:
    """Tells models apart across workspaces and releases, which version numbers can't."""
    digest = hashlib.sha256(json.dumps(bundle.fitted, sort_keys=True).encode())
    digest.update(bundle.schema.model_dump_json().encode())
    for name in sorted(bundle.weights):
        digest.update(bundle.weights[name])
    return digest.hexdigest()[:10]
