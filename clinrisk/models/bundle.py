"""The `.clinrisk` file: a zip of JSON and weights, checksummed, and never unpacked to disk."""

import hashlib
import io
import json
import re
import zipfile
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from clinrisk.base.errors import ClinriskError
from clinrisk.base.files import StrPath, open_input
from clinrisk.base.record import Record, check_format_version, format_version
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
    """A model file's content. Reading one needs no torch, so models can be listed quickly."""

    schema: Schema
    settings: Settings
    card: Card
    fitted: dict[str, Any]
    weights: dict[str, bytes]

    @property
    def origin(self) -> str:
        """What a model shares with every version that is derived from it without retraining."""
        # A federated or private model's card has no checksum of its data.
        weights = (self.weights[name] for name in sorted(self.weights.keys() - {SUMMARY_FILE}))
        return self.card.data_checksum or hashlib.sha256(b"".join(weights)).hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """Tells models apart across workspaces and releases, which version numbers can't."""
        # Any training changes the calibration, whereas the weights' bytes vary with the library.
        fitted = {name: dump for name, dump in self.fitted.items() if dump}
        described = json.dumps([fitted, self.schema.model_dump(mode="json")], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:10]

    def to_bytes(self) -> bytes:
        types = fitted_types()
        fitted = [types[name].model_validate(dump) for name, dump in self.fitted.items() if dump]
        description = {
            "schema": self.schema.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json"),
            "card": self.card.model_dump(mode="json"),
            "fitted": self.fitted,
        }
        entries = {DESCRIPTION: json.dumps(description, allow_nan=False).encode(), **self.weights}
        manifest = {
            "format_version": format_version([self.schema, self.settings, self.card, fitted]),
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
        entries = _verified_entries(content, source)
        try:
            description = json.loads(entries.pop(DESCRIPTION))
            return cls(
                schema=Schema.model_validate(description["schema"]),
                settings=Settings.model_validate(description["settings"]),
                card=Card.model_validate(description["card"]),
                fitted=dict(description["fitted"]),
                weights=entries,
            )
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise damaged(source, "its description is not valid") from error


def fitted_types() -> dict[str, type[Record]]:
    """The record that each entry of `Bundle.fitted` is a dump of."""
    # Listing the models must not wait for these imports.
    from clinrisk.data.encode import Encoder
    from clinrisk.models.calibration import Calibration, ScoreDistortion
    from clinrisk.models.hazard_calibration import HazardCalibration
    from clinrisk.models.short_form import ShortFormMapping

    return {
        "encoder": Encoder,
        "distortion": ScoreDistortion,
        "calibration": Calibration,
        "hazards": HazardCalibration,
        "full": ShortFormMapping,
    }


def damaged(source: str, reason: str) -> ClinriskError:
    return ClinriskError(
        f"{source} is damaged or is not a clinrisk model: {reason}. "
        "Copy it again from its source, or train it again."
    )


def _check_size(archive: zipfile.ZipFile, packed: int, source: str) -> None:
    most = min(MAX_UNPACKED_BYTES, max(SMALL_MODEL_BYTES, MAX_EXPANSION * packed))
    if sum(entry.file_size for entry in archive.infolist()) > most:
        raise damaged(source, f"it unpacks to over {most // 10**6:,} MB")
    for entry in archive.infolist():
        if (
            entry.filename in (MANIFEST, DESCRIPTION, "probe.json")
            and entry.file_size > MAX_JSON_BYTES
        ):
            raise damaged(source, f"its description is over {MAX_JSON_BYTES // 10**6} MB")


def _verified_entries(content: bytes, source: str) -> dict[str, bytes]:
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
                _check_size(zipfile.ZipFile(io.BytesIO(data)), len(content), source)
        manifest = json.loads(entries.pop(MANIFEST))
        version = int(manifest["format_version"])
    except ClinriskError:
        raise
    except Exception as error:  # zipfile and its decompressors raise a dozen unrelated types
        raise damaged(source, "it is not a complete model archive") from error
    check_format_version(version, source)
    found = {name: hashlib.sha256(data).hexdigest() for name, data in entries.items()}
    if found != manifest.get("sha256"):
        raise damaged(source, "its content doesn't match its checksums")
    return entries
