"""The `.clinrisk` file: a zip of JSON and weights, checksummed, and never unpacked to disk."""

import hashlib
import io
import json
import re
import zipfile
from dataclasses import dataclass, replace
from typing import Any, Self

from clinrisk.base.errors import ClinriskError
from clinrisk.base.files import StrPath, has_unbounded_entry, open_input
from clinrisk.base.record import FORMAT_VERSION, check_format_version
from clinrisk.models.upgrades import upgrade
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema
from clinrisk.spec.settings import Settings

SUFFIX = ".clinrisk"
MANIFEST = "manifest.json"
DESCRIPTION = "model.json"
SUMMARY_FILE = "insights.safetensors"
MAX_UNPACKED_BYTES = 1_000_000_000
# Parsed JSON takes up to 30 times its length in memory.
MAX_JSON_BYTES = 20_000_000
# Weights hardly compress, so only a small model may unpack to this many times its file's size.
MAX_EXPANSION = 100
SMALL_MODEL_BYTES = 200_000_000


@dataclass(frozen=True)
class Bundle:
    """A model file's content. Reading a bundle needs no torch, so models can be listed quickly."""

    schema: Schema
    settings: Settings
    card: Card
    fitted: dict[str, Any]
    weights: dict[str, bytes]
    # Tells models apart across workspaces and releases, which version numbers can't. It is stored,
    # so that it outlasts a change of format. `__post_init__` computes a new model's fingerprint.
    fingerprint: str = ""

    def __post_init__(self) -> None:
        if not self.fingerprint:
            fingerprint = _fingerprint(self.fitted, self.schema.model_dump(mode="json"))
            object.__setattr__(self, "fingerprint", fingerprint)

    @property
    def origin(self) -> str:
        """What a model shares with every version that is derived from it without retraining."""
        # A federated or private model's card has no checksum of its data.
        weights = (self.weights[name] for name in sorted(self.weights.keys() - {SUMMARY_FILE}))
        return self.card.data_checksum or hashlib.sha256(b"".join(weights)).hexdigest()

    def reworded(self, schema: Schema) -> Self:
        """The same model under corrected wording, such as its population's name."""
        before, after = self.schema.outcome.population, schema.outcome.population
        card = self.card.with_population_renamed(before, after)
        return replace(self, schema=schema, card=card, fingerprint="")

    def to_bytes(self) -> bytes:
        description = {
            "schema": self.schema.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json"),
            "card": self.card.model_dump(mode="json"),
            "fitted": self.fitted,
            "fingerprint": self.fingerprint,
        }
        entries = {DESCRIPTION: json.dumps(description, allow_nan=False).encode(), **self.weights}
        manifest = {
            "format_version": FORMAT_VERSION,
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in entries.items()},
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in {MANIFEST: json.dumps(manifest).encode(), **entries}.items():
                # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def read(cls, path: StrPath) -> "Bundle":
        with open_input(path) as file:
            return cls.from_bytes(file.read(MAX_UNPACKED_BYTES), str(path))

    @classmethod
    def from_bytes(cls, content: bytes, source: str) -> "Bundle":
        version, entries = _verified_entries(content, source)
        try:
            description = json.loads(entries.pop(DESCRIPTION))
            as_stored = _fingerprint(dict(description["fitted"]), description["schema"])
            upgrade(description, version)
            return cls(
                schema=Schema.model_validate(description["schema"]),
                settings=Settings.model_validate(description["settings"]),
                card=Card.model_validate(description["card"]),
                fitted=dict(description["fitted"]),
                weights=entries,
                fingerprint=_checked_fingerprint(description.get("fingerprint", as_stored)),
            )
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise damaged(source, "its description is not valid") from error


def _fingerprint(fitted: dict[str, Any], schema: dict[str, Any]) -> str:
    # Any training changes the calibration, whereas the weights' bytes vary with the library.
    fitted = {name: dump for name, dump in fitted.items() if dump}
    return hashlib.sha256(json.dumps([fitted, schema], sort_keys=True).encode()).hexdigest()[:10]


def _checked_fingerprint(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{10}", text):
        raise ValueError("a fingerprint is ten hexadecimal digits")
    return text


def damaged(source: str, reason: str) -> ClinriskError:
    return ClinriskError(
        f"{source} is damaged or is not a clinrisk model: {reason}. "
        "Copy it again from its source, or train it again."
    )


def _check_size(archive: zipfile.ZipFile, packed: int, source: str) -> None:
    if has_unbounded_entry(archive):
        raise damaged(source, "it is compressed in a way that clinrisk never uses")
    most = min(MAX_UNPACKED_BYTES, max(SMALL_MODEL_BYTES, MAX_EXPANSION * packed))
    if sum(entry.file_size for entry in archive.infolist()) > most:
        raise damaged(source, f"it unpacks to over {most // 10**6:,} MB")
    for entry in archive.infolist():
        if (
            entry.filename in (MANIFEST, DESCRIPTION, "probe.json")
            and entry.file_size > MAX_JSON_BYTES
        ):
            raise damaged(source, f"its description is over {MAX_JSON_BYTES // 10**6} MB")


def _check_estimators(archive: zipfile.ZipFile, packed: int, source: str) -> None:
    """skops reads its own archive with no limit, so nothing in that archive may be compressed."""
    _check_size(archive, packed, source)
    for entry in archive.infolist():
        with archive.open(entry) as file:
            if entry.compress_type != zipfile.ZIP_STORED or file.read(2) == b"PK":
                raise damaged(source, "it is compressed in a way that clinrisk never uses")


def _verified_entries(content: bytes, source: str) -> tuple[int, dict[str, bytes]]:
    """The file's format version, and its entries by name."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(archive, len(content), source)
            entries = {}
            for entry in archive.infolist():
                with archive.open(entry) as file:
                    entries[entry.filename] = file.read(entry.file_size + 1)
        for name, data in entries.items():
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise damaged(source, "it names a file outside itself")
            if name.endswith(".skops"):
                _check_estimators(zipfile.ZipFile(io.BytesIO(data)), len(content), source)
        manifest = json.loads(entries.pop(MANIFEST))
        version = int(manifest["format_version"])
    except ClinriskError:
        raise
    except Exception as error:  # zipfile and its decompressors raise a dozen unrelated types
        raise damaged(source, "it is not a complete model archive") from error
    check_format_version(version, source)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in entries.items()}
    if checksums != manifest.get("sha256"):
        raise damaged(source, "its content doesn't match its checksums")
    return version, entries
