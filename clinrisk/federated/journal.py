"""Memoizes results, so that a run can resume and no privacy budget is spent twice."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from clinrisk.base.errors import ClinriskError
from clinrisk.base.files import atomic_output, private_folder
from clinrisk.base.record import FORMAT_VERSION, Record, check_format_version


class Journal:
    """Results by key, on disk if there is a folder. A key must be safe as a file's name."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder and private_folder(folder)
        self._in_memory: dict[str, Any] = {}

    @staticmethod
    def holds(folder: Path, key: str) -> bool:
        """Unlike opening a journal, this doesn't make its folder."""
        return (folder / f"{key}.json").exists()

    def once(self, key: str, compute: Callable[[], Any]) -> Any:
        """The stored result, computed first if absent. A record read from disk is a dict."""
        if self.folder is None:
            if key not in self._in_memory:
                self._in_memory[key] = compute()
            return self._in_memory[key]
        path = self.folder / f"{key}.json"
        if not path.exists():
            entry = {"format_version": FORMAT_VERSION, "value": compute()}
            content = json.dumps(entry, default=partial(Record.model_dump, mode="json"))
            with atomic_output(path) as file:
                file.write(content.encode())
        try:
            entry = json.loads(path.read_bytes())
            check_format_version(entry["format_version"], path)
            return entry["value"]
        except ClinriskError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ClinriskError(f"{path} is damaged. Restore it, or start a new run.") from error
