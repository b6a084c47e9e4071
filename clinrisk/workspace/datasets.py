"""Files uploaded for a job, each stored once. Forms and batch uploads never come here."""

import hashlib
import json
import sqlite3
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from clinrisk.base.errors import ClinriskError
from clinrisk.workspace.database import read_rows, record
from clinrisk.workspace.deletions import deleted_since, deletion_count

KEPT_DAYS = 30


@dataclass(frozen=True)
class Upload:
    """A file as it was given, with what is needed to read it the same way again."""

    name: str
    content: bytes
    options: dict[str, Any] = field(default_factory=dict)
    dictionary: bytes | None = None
    # The checksums of the files that this one was stacked from. It is deleted with any of them.
    parts: tuple[str, ...] = ()
    # Only a later deletion applies to this copy, so the same file can be uploaded again.
    deletions_before: int = field(default_factory=deletion_count, compare=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def checksums(self) -> tuple[str, ...]:
        return self.sha256, *self.parts

    @property
    def is_deleted(self) -> bool:
        return not deleted_since(self.deletions_before).isdisjoint(self.checksums)


def attach_upload(db: sqlite3.Connection, job: int, upload: Upload, owner: str) -> None:
    """Store a job's file, if it is not stored yet. Either way, it is kept KEPT_DAYS from now."""
    if upload.is_deleted:
        raise ClinriskError("An admin has deleted this file for good. To use it, upload it again.")
    sha256 = upload.sha256
    db.execute(
        "INSERT INTO datasets VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (sha256) DO UPDATE SET "
        "(name, owner, created, content) = "
        "(excluded.name, excluded.owner, excluded.created, excluded.content)",
        (upload.name, owner, time.time(), sha256, upload.content),
    )
    dataset = db.execute("SELECT id FROM datasets WHERE sha256 = ?", (sha256,)).fetchone()[0]
    parts = [(dataset, part) for part in upload.parts]
    db.executemany("INSERT OR IGNORE INTO dataset_parts VALUES (?, ?)", parts)
    db.execute("UPDATE jobs SET dataset = ? WHERE id = ?", (dataset, job))
    reading = (job, upload.name, json.dumps(upload.options), upload.dictionary)
    db.execute("INSERT INTO readings VALUES (?, ?, ?, ?)", reading)
    record(db, owner, f"uploaded {upload.name}")


def job_upload(job: int) -> Upload:
    """The job's file, with the name, options and dictionary that this job gave it."""
    query = (
        "SELECT readings.name, content, options, dictionary FROM readings "
        "JOIN jobs ON job = jobs.id JOIN datasets ON dataset = datasets.id "
        "WHERE job = ? AND content IS NOT NULL"
    )
    count = deletion_count()
    if not (rows := read_rows(query, job)):
        raise ClinriskError("The uploaded data was deleted or has expired. Upload it again.")
    name, content, options, dictionary = rows[0]
    return Upload(name, content, json.loads(options), dictionary, deletions_before=count)


def list_datasets() -> list[sqlite3.Row]:
    return read_rows(
        "SELECT id, name, owner, created, length(content) AS size "
        "FROM datasets ORDER BY created DESC"
    )
