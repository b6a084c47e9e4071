"""Every version of every model, and which one clinicians get. A version never changes."""

import re
import sqlite3
import time

from clinrisk.base.errors import ClinriskError
from clinrisk.workspace.database import (
    SHORT_WAIT_SECONDS,
    WAIT_SECONDS,
    database_path,
    read_rows,
    read_value,
    record,
    transaction,
)

# Stands for the model of that name that comes with clinrisk.
SHIPPED = 0


def version_name(version: int) -> str:
    return "as shipped" if version == SHIPPED else f"version {version}"


def published_versions(wait: float = WAIT_SECONDS) -> dict[str, int | None]:
    """None marks a retired model. Reading doesn't create a workspace."""
    if not database_path().exists():
        return {}
    return {row["name"]: row["version"] for row in read_rows("SELECT * FROM published", wait=wait)}


def ever_published(name: str) -> list[int]:
    """The stored versions of a model that clinicians have been given at some time."""
    query = "SELECT version FROM ever_published JOIN versions USING (name, version) WHERE name = ?"
    return sorted(row[0] for row in read_rows(query, name, wait=SHORT_WAIT_SECONDS))


def list_versions() -> list[sqlite3.Row]:
    query = "SELECT name, version, created, author, job FROM versions ORDER BY name, version DESC"
    return read_rows(query)


def _stored(db: sqlite3.Connection, name: str, version: int) -> bytes:
    query = "SELECT content FROM versions WHERE name = ? AND version = ?"
    if not (row := db.execute(query, (name, version)).fetchone()):
        raise ClinriskError(f"The model '{name}' has no version {version}.")
    return row[0]


def version_content(name: str, version: int) -> bytes:
    with transaction() as db:
        return _stored(db, name, version)


def version_split(name: str, version: int) -> bytes | None:
    """The keyed hashes of the patients that a version was trained on, if they are known here."""
    query = (
        "SELECT splits.content FROM versions JOIN splits USING (job) WHERE name = ? AND version = ?"
    )
    return read_value(query, name, version)


def jobs_with_splits() -> list[int]:
    """The jobs whose patients' keyed hashes are kept, newest first. It creates no workspace."""
    if not database_path().exists():
        return []
    query = "SELECT job FROM splits ORDER BY job DESC"
    return [row[0] for row in read_rows(query, wait=SHORT_WAIT_SECONDS)]


def job_split(job: int) -> bytes | None:
    return read_value("SELECT content FROM splits WHERE job = ?", job)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,47}", name):
        raise ClinriskError("Give the model a name of up to 48 small letters, digits and hyphens.")


def add_version(
    name: str,
    content: bytes,
    actor: str,
    *,
    job: int | None = None,
    how: str = "an imported file",
    publish: bool,
) -> int:
    """Adding the same content again, from the same job or person, gives the same version."""
    check_name(name)
    with transaction(write=True) as db:
        query = (
            "SELECT version FROM versions WHERE name = ? AND content = ? "
            "AND job IS ? AND (job IS NOT NULL OR author = ?)"
        )
        if same := db.execute(query, (name, content, job, actor)).fetchone():
            version = same[0]
        else:
            # A printed report names its version, so a deleted one's number is never given again.
            query = (
                "SELECT coalesce(max(version), 0) + 1 FROM (SELECT name, version FROM versions "
                "UNION ALL SELECT name, version FROM deleted_versions) WHERE name = ?"
            )
            version = db.execute(query, (name,)).fetchone()[0]
            row = (name, version, time.time(), actor, job, content)
            db.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)", row)
            source = f"job {job}" if job else how
            record(db, actor, f"added {name}, version {version}, from {source}")
        if publish:
            _publish(db, name, version, actor)
    return version


def publish_version(name: str, version: int, actor: str) -> None:
    with transaction(write=True) as db:
        if version != SHIPPED:
            _stored(db, name, version)
        _publish(db, name, version, actor)


def _publish(db: sqlite3.Connection, name: str, version: int, actor: str) -> None:
    current = db.execute("SELECT version FROM published WHERE name = ?", (name,)).fetchone()
    if current and current[0] == version:
        return
    verb = "rolled back to" if current and version < (current[0] or 0) else "published"
    db.execute("REPLACE INTO published VALUES (?, ?)", (name, version))
    db.execute("REPLACE INTO ever_published VALUES (?, ?)", (name, version))
    record(db, actor, f"{verb} {name}, {version_name(version)}")


def retire(name: str, actor: str) -> None:
    with transaction(write=True) as db:
        db.execute("REPLACE INTO published VALUES (?, NULL)", (name,))
        record(db, actor, f"retired {name}")


def remove_version(db: sqlite3.Connection, name: str, version: int, actor: str) -> None:
    """If clinicians were getting this version, the model is retired: no other takes its place."""
    key = (name, version)
    if db.execute("DELETE FROM versions WHERE name = ? AND version = ?", key).rowcount:
        db.execute("INSERT INTO deleted_versions VALUES (?, ?)", key)
        db.execute("UPDATE published SET version = NULL WHERE name = ? AND version = ?", key)
        record(db, actor, f"deleted {name}, version {version}")
