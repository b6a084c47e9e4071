import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.workspace import accounts, catalog, database, datasets, models
from tests.fixtures import FIXTURES, restore_workspace
from tests.jobs.running import submit, work_here
from tests.planted import planted_table

MODEL = (FIXTURES / "model-v1-logistic.clinrisk").read_bytes()


def test_format_1_still_opens_whole():
    restore_workspace("workspace-v1")
    assert accounts.sign_in("admin", "a test password")
    assert clinrisk.load("planted").card.rows == 200
    assert "melanoma-demo" not in catalog.current()
    assert datasets.job_upload(1).name == "table.csv"
    again = submit(planted_table(200, 5).assign(patient_id=range(200)), patient_id="patient_id")
    assert "Only 0 held-out" in work_here(again).result["replaced"]["refusal"]


def test_a_newer_workspace_is_refused():
    with database.transaction(write=True) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(ClinriskError, match=r"version 99.*Upgrade"):
        catalog.current()


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX modes")
def test_the_workspace_is_private_and_is_not_made_by_looking(home):
    catalog.current()
    assert not home.exists()
    database.read_log()
    assert [path.stat().st_mode & 0o077 for path in (home, database.database_path())] == [0, 0]


def test_publishing_rolling_back_and_retiring_are_logged():
    models.add_version("heart", MODEL, "ana", publish=True)
    assert clinrisk.load("heart").schema.outcome.column == "ill"
    models.publish_version("heart", models.SHIPPED, "bo")
    assert clinrisk.load("heart").schema.outcome.column == "HeartDisease"
    models.retire("heart", "ana")
    assert "heart" not in catalog.current()
    assert [(row["actor"], row["action"]) for row in database.read_log(3)] == [
        ("ana", "retired heart"),
        ("bo", "rolled back to heart, as shipped"),
        ("ana", "published heart, version 1"),
    ]


def test_admins_who_publish_at_once_get_a_version_each():
    with ThreadPoolExecutor(6) as pool:
        versions = pool.map(
            lambda n: models.add_version("m", MODEL, f"admin{n}", publish=True), range(6)
        )
    assert sorted(versions) == [1, 2, 3, 4, 5, 6]
    assert catalog.current()["m"].version == 6


def test_a_damaged_model_spoils_no_other():
    models.add_version("broken", MODEL[:500], "ana", publish=True)
    said = []
    assert set(catalog.usable(said.append)) == set(catalog.shipped_names())
    assert "broken, version 1, is damaged" in said[0]


def test_a_lock_is_named_soon_with_a_way_to_the_shipped_model(monkeypatch):
    database.read_log()
    waits, connect = [], sqlite3.connect
    with closing(connect(database.database_path(), isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")

        def without_waiting(path, timeout, **options):
            waits.append(timeout)
            return connect(path, timeout=0, **options)

        monkeypatch.setattr(sqlite3, "connect", without_waiting)
        with pytest.raises(ClinriskError, match="is locked by another program") as error:
            clinrisk.load("heart")
        assert "disk" not in str(error.value) and sum(waits) <= 5
        assert clinrisk.load(str(error.value).split("instead: ")[1]).card.rows > 0
