"""The workspace's folder and its database."""

import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from platformdirs import user_data_path

from clinrisk.base.errors import ClinriskError

_VERSION_1_TABLES = """
CREATE TABLE keys (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL, password_hash TEXT NOT NULL
);
CREATE TABLE sign_ins (
    token_hash TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    expires REAL NOT NULL
);
CREATE TABLE setup_links (token_hash TEXT PRIMARY KEY, expires REAL NOT NULL);
CREATE TABLE guesses (name_hash TEXT PRIMARY KEY, count INTEGER NOT NULL, wait_until REAL NOT NULL);
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, owner TEXT NOT NULL,
    created REAL NOT NULL, sha256 TEXT NOT NULL, options TEXT NOT NULL,
    content BLOB, dictionary BLOB
);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, title TEXT NOT NULL,
    owner TEXT NOT NULL, created REAL NOT NULL, started REAL, state TEXT NOT NULL,
    dataset INTEGER REFERENCES datasets ON DELETE SET NULL,
    request TEXT NOT NULL, progress TEXT NOT NULL DEFAULT '{}', result TEXT NOT NULL DEFAULT '{}',
    error TEXT NOT NULL DEFAULT '', model BLOB
);
CREATE TABLE splits (
    job INTEGER PRIMARY KEY REFERENCES jobs,
    dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    content BLOB NOT NULL
);
CREATE TABLE derived_tables (
    job INTEGER PRIMARY KEY REFERENCES jobs,
    dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    content BLOB NOT NULL
);
CREATE TABLE versions (
    name TEXT NOT NULL, version INTEGER NOT NULL, created REAL NOT NULL, author TEXT NOT NULL,
    job INTEGER REFERENCES jobs, content BLOB NOT NULL, PRIMARY KEY (name, version)
);
CREATE TABLE published (name TEXT PRIMARY KEY, version INTEGER);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL
)
"""


def _create_tables(db: sqlite3.Connection) -> None:
    for statement in _VERSION_1_TABLES.split(";"):
        db.execute(statement)
    keys = [(name, secrets.token_hex(8)) for name in ("cookie", "fingerprints")]
    db.executemany("INSERT INTO keys VALUES (?, ?)", keys)


# Step N takes a workspace from version N - 1 to N. A released step never changes, and no step may
# call `executescript`, which commits.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _create_tables}


def home() -> Path:
    return (
        Path(os.environ.get("CLINRISK_HOME") or user_data_path("clinrisk")).expanduser().resolve()
    )


def database_path() -> Path:
    return home() / "workspace.sqlite"


@contextmanager
def transaction(*, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction, rolled back on any error. Writers are serialized."""
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        if not database_path().exists():
            database_path().touch(mode=0o600)
        with closing(sqlite3.connect(database_path(), timeout=60, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            _prepare(db)
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        raise ClinriskError(
            f"Can't use the workspace in {home()}: {error}. Nothing was changed. Check that its "
            "disk has room and that you may write there, or restore it from a backup."
        ) from error


def _prepare(db: sqlite3.Connection) -> None:
    # Deleted uploads are overwritten, and not left in the file's free pages.
    db.execute("PRAGMA secure_delete = ON")
    _migrate(db)
    # This comes last, or a step that rebuilds a table would cascade its deletes.
    db.execute("PRAGMA foreign_keys = ON")


def _migrate(db: sqlite3.Connection) -> None:
    """Run all the missing steps in one transaction."""

    def version() -> int:
        return db.execute("PRAGMA user_version").fetchone()[0]

    newest = max(MIGRATIONS)
    if version() == 0:
        db.execute("PRAGMA auto_vacuum = FULL")
    if version() < newest:
        db.execute("BEGIN IMMEDIATE")
        # The version is read again under the lock, since another process may have migrated.
        for step in range(version() + 1, newest + 1):
            MIGRATIONS[step](db)
            db.execute(f"PRAGMA user_version = {step}")
        db.execute("COMMIT")
    if version() > newest:
        raise ClinriskError(
            f"The workspace in {home()} has format version {version()}, and this clinrisk reads "
            f"up to version {newest}. Upgrade clinrisk to open it."
        )


def workspace_key(name: str) -> str:
    """A random value that belongs to this workspace."""
    with transaction() as db:
        return db.execute("SELECT value FROM keys WHERE name = ?", (name,)).fetchone()[0]


def record(db: sqlite3.Connection, actor: str, action: str) -> None:
    db.execute(
        "INSERT INTO log (time, actor, action) VALUES (?, ?, ?)", (time.time(), actor, action)
    )


def read_log(most: int = 1_000) -> list[sqlite3.Row]:
    with transaction() as db:
        return db.execute("SELECT * FROM log ORDER BY id DESC LIMIT ?", (most,)).fetchall()
