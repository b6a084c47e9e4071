import gzip
import sqlite3
from contextlib import closing

import pytest

from clinrisk import ClinriskError
from clinrisk.workspace.database import MIGRATIONS, database_path, transaction
from tests.fixtures import FIXTURES

NEXT = max(MIGRATIONS) + 1


@pytest.fixture
def released(home):
    home.mkdir()
    database_path().write_bytes(gzip.decompress((FIXTURES / "workspace-v1.sqlite.gz").read_bytes()))


def content():
    with closing(sqlite3.connect(database_path())) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def add_column(db):
    db.execute("ALTER TABLE accounts ADD COLUMN email TEXT DEFAULT 'none'")


def test_a_released_workspace_migrates_once(released, monkeypatch):
    monkeypatch.setitem(MIGRATIONS, NEXT, add_column)
    for _ in range(2):
        with transaction() as db:
            assert {row["email"] for row in db.execute("SELECT * FROM accounts")} == {"none"}
    assert content()[0] == NEXT
    monkeypatch.delitem(MIGRATIONS, NEXT)
    with pytest.raises(ClinriskError, match="Upgrade"), transaction():
        pass


def test_a_new_workspace_takes_every_step(monkeypatch):
    monkeypatch.setitem(MIGRATIONS, NEXT, add_column)
    with transaction() as db:
        assert db.execute("SELECT count(email) FROM accounts").fetchone()[0] == 0
        assert db.execute("PRAGMA foreign_keys").fetchone()[0] == 1


def test_a_step_that_fails_halfway_undoes_every_step(released, monkeypatch):
    def fail(db):
        db.execute("DELETE FROM accounts")
        db.execute("DROP TABLE no_such_table")

    before = content()
    monkeypatch.setitem(MIGRATIONS, NEXT, add_column)
    monkeypatch.setitem(MIGRATIONS, NEXT + 1, fail)
    with pytest.raises(ClinriskError, match="Nothing was changed"), transaction():
        pass
    assert content() == before
