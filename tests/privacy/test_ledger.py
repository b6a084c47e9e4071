import pandas as pd
import pytest

import clinrisk
from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.privacy.ledger import Patients
from clinrisk.training.neural import dp_sgd
from clinrisk.workspace import budgets, erasure, models, queue
from clinrisk.workspace.database import database_path
from clinrisk.workspace.datasets import Upload
from tests.fixtures import stored_model
from tests.jobs.running import work_here
from tests.planted import SCHEMA, planted_table

pytestmark = pytest.mark.slow
TABLE, OTHER = planted_table(300, 0), planted_table(300, 1)


def warnings_of_a_run(data, epsilon, schema=SCHEMA, **options):
    said = []
    options |= {"model": "logistic", "notify": said.append}
    clinrisk.train(data, schema=schema, dp_epsilon=epsilon, **options)
    return " ".join(said)


def spent_by(table):
    patients = Patients.of(SCHEMA, read_cohort(Layout(SCHEMA), table))
    return [run.epsilon for run in patients.earlier_runs()]


def asking(*names):
    return SCHEMA.changed(questions=list(map(SCHEMA.question, names)))


def job_on(table, epsilon, **confirmed):
    models.add_version("planted", stored_model("logistic"), "ana", publish=False)
    request = {"name": "p", "model": "planted", "version": 1}
    request["request"] = {"step": "dp", "epsilon": epsilon, "public_schema": True, **confirmed}
    upload = Upload("t.csv", table.to_csv(index=False).encode())
    return work_here(queue.add_job("privacy", "DP-SGD", request, upload, "ana"))


def test_every_way_in_adds_up_under_any_schema_and_in_any_order(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[::-1].to_csv("reversed.csv", index=False)
    TABLE.sample(frac=1, random_state=0).to_parquet("shuffled.parquet")
    asking("smoker").save("s.toml")
    flags = ("--schema", "s.toml", "--model", "logistic", "--dp-epsilon", 3, "--out", "m")
    assert "have spent" not in warnings_of_a_run(OTHER, 8)
    assert run("train", "reversed.csv", *flags)[0] == 0
    said = warnings_of_a_run("shuffled.parquet", 3, asking("symptoms"), spend_again=True)
    assert "only epsilon 6 and delta 2e-06" in said
    said = warnings_of_a_run(TABLE[["weight", "ill"]], 3, asking("weight"), spend_again=True)
    assert "only epsilon 9 " in said
    assert job_on(TABLE, 3, spend_again=True).state == "done"
    status, _, said = run("train", "reversed.csv", *flags)
    assert status == 2 and "only epsilon 15 " in said and "--spend-again" in said
    assert run("train", "reversed.csv", *flags, "--spend-again")[0] == 0
    fact = clinrisk.load("m").card.privacy[0].facts["Earlier runs"]
    assert "in 4 earlier runs" in fact and "confirmed spending again" in fact


def test_a_second_run_is_refused_before_it_draws_any_noise(monkeypatch):
    warnings_of_a_run(TABLE, 3)
    monkeypatch.delattr(dp_sgd, "secret_generator")
    with pytest.raises(clinrisk.ClinriskError, match=r"only epsilon 5 .*spend_again=True"):
        warnings_of_a_run(TABLE[1:], 2)
    assert "may spend on these patients again" in job_on(TABLE, 2).error
    assert spent_by(TABLE) == [3]


def test_a_job_counts_for_a_larger_file_and_outlives_the_deletion_of_its_own():
    job = job_on(TABLE, 2)
    assert spent_by(pd.concat([TABLE[:20], OTHER], ignore_index=True)) == [2]
    assert spent_by(OTHER) == []
    erasure.delete_dataset(job.dataset, "ana", with_models=True)
    assert spent_by(TABLE) == [2]


def test_a_ledger_that_cannot_be_read_needs_the_confirmation_too(home):
    home.mkdir()
    database_path().write_text("This is no database. " * 20)
    with pytest.raises(clinrisk.ClinriskError, match=r"can't say.*spend_again=True"):
        warnings_of_a_run(TABLE, 1)
    assert "not in the ledger" in warnings_of_a_run(TABLE, 8, spend_again=True)


def test_a_run_that_is_refused_spends_nothing():
    with pytest.raises(clinrisk.ClinriskError, match=r"one network|members"):
        clinrisk.train(TABLE, schema=SCHEMA, members=3, dp_epsilon=1)
    assert budgets.all_spending() == []


def test_without_a_workspace_the_model_is_kept_and_the_user_is_told(home):
    home.write_text("This file is in the folder's way.")
    assert "not in the ledger" in warnings_of_a_run(TABLE, 1)
