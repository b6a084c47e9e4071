import pandas as pd
import pytest

import clinrisk
from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.privacy.ledger import Patients
from clinrisk.workspace import budgets, erasure, models, queue
from clinrisk.workspace.datasets import Upload
from tests.fixtures import stored_model
from tests.jobs.running import work_here
from tests.planted import SCHEMA, planted_table

pytestmark = pytest.mark.slow
TABLE, OTHER = planted_table(300, 0), planted_table(300, 1)


def warnings_of_a_run(table, epsilon):
    said = []
    clinrisk.train(table, schema=SCHEMA, model="logistic", dp_epsilon=epsilon, notify=said.append)
    return " ".join(said)


def spent_by(table):
    patients = Patients.of(SCHEMA, read_cohort(Layout(SCHEMA), table))
    return [(run.epsilon, count) for run, count in patients.earlier_runs()]


def test_runs_on_the_same_patients_add_up_in_any_order_of_rows():
    assert "have spent" not in warnings_of_a_run(TABLE, 1) + warnings_of_a_run(OTHER, 8)
    assert "only epsilon 3 and delta 2e-06" in warnings_of_a_run(TABLE[::-1], 2)
    assert spent_by(TABLE) == [(1, 300), (2, 300)]


def test_a_job_counts_for_a_larger_file_and_outlives_the_deletion_of_its_own():
    models.add_version("planted", stored_model("logistic"), "ana", publish=False)
    request = {"name": "p", "model": "planted", "version": 1}
    request["request"] = {"step": "dp", "epsilon": 2}
    upload = Upload("t.csv", TABLE.to_csv(index=False).encode())
    job = work_here(queue.add_job("privacy", "DP-SGD", request, upload, "ana"))
    assert spent_by(pd.concat([TABLE[:100], OTHER], ignore_index=True)) == [(2, 100)]
    assert spent_by(OTHER) == []
    erasure.delete_dataset(job.dataset, "ana", with_models=True)
    assert spent_by(TABLE) == [(2, 300)]


def test_a_run_that_is_refused_spends_nothing():
    with pytest.raises(clinrisk.ClinriskError, match=r"one network|members"):
        clinrisk.train(TABLE, schema=SCHEMA, members=3, dp_epsilon=1)
    assert budgets.all_spending() == []


def test_without_a_workspace_the_model_is_kept_and_the_user_is_told(home):
    home.write_text("This file is in the folder's way.")
    assert "not in the ledger" in warnings_of_a_run(TABLE, 1)
