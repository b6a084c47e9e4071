"""Files uploaded for training. They expire; forms and batch uploads never come here."""

import hashlib
import json
import sqlite3
import time
from dataclasses import dataclass, field
from typing import Any

from clinrisk.base.errors import ClinriskError
from clinrisk.workspace.database import record, transaction

KEPT_DAYS = 30


@dataclass(frozen=True)
class Upload:
    """A file as it was given, with what is needed to read it the same way again."""

    name: str
    content: bytes
    options: dict[str, Any] = field(default_factory=dict)
    dictionary: bytes | None = None

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def insert_dataset(db: sqlite3.Connection, upload: Upload, owner: str) -> int | None:
    values = (upload.name, owner, time.time(), upload.sha256, json.dumps(upload.options))
    cursor = db.execute(
        "INSERT INTO datasets VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (*values, upload.content, upload.dictionary),
    )
    record(db, owner, f"uploaded {upload.name}")
    return cursor.lastrowid


def read_dataset(dataset: int | None) -> Upload:
    with transaction() as db:
        row = db.execute("SELECT * FROM datasets WHERE id = ?", (dataset,)).fetchone()
    if not row or row["content"] is None:
        raise ClinriskError("The uploaded data was deleted or has expired. Upload it again.")
    return Upload(row["name"], row["content"], json.loads(row["options"]), row["dictionary"])


def list_datasets() -> list[sqlite3.Row]:
    with transaction() as db:
        return db.execute(
            "SELECT id, name, owner, created, length(content) AS size "
            "FROM datasets ORDER BY id DESC"
        ).fetchall()


def delete_dataset(dataset: int, actor: str) -> None:
    """Delete the file, and the record of which patients each run used."""
    with transaction(write=True) as db:
        query = "SELECT 1 FROM jobs WHERE dataset = ? AND state IN ('queued', 'running')"
        if db.execute(query, (dataset,)).fetchone():
            raise ClinriskError("A job is using this data. Cancel it, or wait until it ends.")
        if row := db.execute("SELECT name FROM datasets WHERE id = ?", (dataset,)).fetchone():
            db.execute("DELETE FROM datasets WHERE id = ?", (dataset,))
            record(db, actor, f"deleted the uploaded data {row['name']}")


def expire_datasets() -> None:
    """Erase old uploads. Their keyed hashes stay, for a fair comparison with a later model."""
    with transaction(write=True) as db:
        query = "SELECT id, name FROM datasets WHERE created < ? AND content IS NOT NULL"
        for row in db.execute(query, (time.time() - KEPT_DAYS * 86_400,)).fetchall():
            db.execute(
                "UPDATE datasets SET content = NULL, dictionary = NULL WHERE id = ?", (row[0],)
            )
            db.execute("DELETE FROM derived_tables WHERE dataset = ?", (row[0],))
            record(db, "clinrisk", f"erased {row['name']}, {KEPT_DAYS} days after its upload")
