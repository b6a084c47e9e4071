import hashlib

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import clinrisk
from clinrisk.workspace import erasure, models, queue
from tests.jobs.running import submit, work_here
from tests.planted import events_of, planted_table

THIS_YEAR = planted_table(400, seed=0).assign(patient_id=range(400))
NEWCOMERS = planted_table(300, seed=1).assign(patient_id=range(400, 700))


def publish(table, **schema):
    job = work_here(submit(table, **schema))
    models.add_version("planted", queue.job_model(job.id), "admin", job=job.id, publish=True)
    return job


def test_the_card_records_the_file():
    publish(THIS_YEAR)
    checksum = hashlib.sha256(THIS_YEAR.to_csv(index=False).encode()).hexdigest()
    assert clinrisk.load("planted").card.file_checksum == checksum


def test_bad_data_fails_the_job_with_its_message():
    job = work_here(submit(THIS_YEAR[:12]))
    assert (job.state, "at least 50" in job.error) == ("failed", True)


@pytest.mark.parametrize(
    ("returning", "schema"),
    [(THIS_YEAR.assign(age=THIS_YEAR["age"] + 1), {"patient_id": "patient_id"}), (THIS_YEAR, {})],
    ids=["by id", "by answers"],
)
@pytest.mark.slow
def test_the_earlier_model_is_compared_only_on_patients_new_to_it(returning, schema):
    publish(THIS_YEAR, **schema)
    next_year = pd.concat([NEWCOMERS, returning]).sample(frac=1, random_state=0)
    other = work_here(submit(next_year, **schema)).result["replaced"]["comparison"]["other"]
    risk = clinrisk.load("planted").predict(NEWCOMERS)["risk"]
    assert other["n"] == 300
    assert other["metrics"]["auroc"]["value"] == pytest.approx(
        roc_auc_score(events_of(NEWCOMERS), risk)
    )


@pytest.mark.slow
def test_without_new_patients_or_a_record_of_the_old_there_is_no_comparison():
    first = publish(THIS_YEAR)
    assert "Only 0 held-out" in work_here(submit(THIS_YEAR)).result["replaced"]["refusal"]
    erasure.delete_dataset(first.dataset, "admin")
    assert "deleted" in work_here(submit(NEWCOMERS)).result["replaced"]["refusal"]
