"""Remembers replies, so that nothing is worked out, or paid for, twice."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clinrisk.base.errors import ClinriskError
from clinrisk.base.files import atomic_output, private_folder

FORMAT_VERSION = 1


class Journal:
    """With a folder it outlives its process. A key must be safe as a file's name."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder and private_folder(folder)
        self._kept: dict[str, Any] = {}

    def once(self, key: str, compute: Callable[[], Any]) -> Any:
        if self.folder is None:
            if key not in self._kept:
                self._kept[key] = compute()
            return self._kept[key]
        path = self.folder / f"{key}.json"
        if not path.exists():
            content = json.dumps({"format_version": FORMAT_VERSION, "value": compute()})
            with atomic_output(path) as file:
                file.write(content.encode())
        try:
            entry = json.loads(path.read_bytes())
            if entry["format_version"] == FORMAT_VERSION:
                return entry["value"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ClinriskError(f"{path} is damaged. Restore it, or start a new run.") from error
        raise ClinriskError(f"{path} has a newer format. Upgrade clinrisk to go on with this run.")
