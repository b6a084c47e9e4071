"""The models that can be used by name."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from clinrisk.bundle import SUFFIX, Bundle
from clinrisk.errors import ClinriskError, listing
from clinrisk.files import ASSETS, QUESTIONNAIRES, StrPath
from clinrisk.schema import Schema

SHIPPED_FOLDER = ASSETS / "models"


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path

    @property
    def bundle(self) -> Bundle:
        return _read(self.path)

    @property
    def title(self) -> str:
        return self.bundle.schema.title or self.name

    @property
    def is_demonstration(self) -> bool:
        return self.bundle.schema.synthetic

    def describe(self) -> dict[str, Any]:
        bundle = self.bundle
        return {
            "name": self.name,
            "title": self.title,
            "summary": bundle.schema.summary,
            "synthetic": bundle.schema.synthetic,
            "kind": bundle.settings.model,
            "questions": len(bundle.schema.asked),
            "rows": bundle.card.rows,
            "trained_on": bundle.card.trained_on,
        }


_read = lru_cache(maxsize=64)(Bundle.read)


def entries() -> list[Entry]:
    paths = sorted(SHIPPED_FOLDER.glob(f"*{SUFFIX}"), key=lambda path: path.stem)
    return [Entry(path.stem, path) for path in paths]


def locate(model: StrPath) -> Path:
    """The file that a path or a model's name stands for. A file of that name comes first."""
    if Path(model).is_file():
        return Path(model)
    named = {entry.name: entry.path for entry in entries()}
    if str(model) not in named:
        raise ClinriskError(
            f"There is no model file or model named '{model}'. "
            f"Give a {SUFFIX} file's path or one of {listing(named, 20)}."
        )
    return named[str(model)]


def load_schema(schema: StrPath) -> Schema:
    """A schema file, or a shipped questionnaire by its name."""
    shipped = {path.stem: path for path in QUESTIONNAIRES.glob("*.toml")}
    return Schema.load(schema if Path(schema).is_file() else shipped.get(str(schema), schema))
