import gzip
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.workspace import accounts, catalog, database, datasets, models, queue
from tests.fixtures import FIXTURES
from tests.jobs.running import submit, work_here
from tests.planted import planted_table

MODEL = (FIXTURES / "model-v1-logistic.clinrisk").read_bytes()


def test_format_1_still_opens_whole(home):
    home.mkdir()
    content = gzip.decompress((FIXTURES / "workspace-v1.sqlite.gz").read_bytes())
    database.database_path().write_bytes(content)
    assert accounts.sign_in("admin", "a test password")
    assert clinrisk.load("planted").card.rows == 200
    assert "melanoma-demo" not in catalog.current()
    assert datasets.read_dataset(queue.get_job(1).dataset).name == "table.csv"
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


@pytest.mark.parametrize("how", ["deleted", "expired"])
def test_an_upload_leaves_no_trace_on_disk(how, home, monkeypatch):
    job = work_here(submit(planted_table(200, 0).assign(note="a private remark")))
    assert b"a private remark" in database.database_path().read_bytes()
    if how == "deleted":
        datasets.delete_dataset(job.dataset, "ana")
    else:
        then = time.time() + (datasets.KEPT_DAYS + 1) * 86_400
        monkeypatch.setattr(time, "time", lambda: then)
        datasets.expire_datasets()
    assert not any(b"a private remark" in file.read_bytes() for file in home.iterdir())
    assert queue.job_model(job.id)
