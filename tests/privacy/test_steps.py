import json

import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.simulation import simulate
from clinrisk.report.card.page import card_document
from clinrisk.training.trainer import Trainer
from clinrisk.workspace import models, queue
from tests.jobs.running import submit, work_here
from tests.planted import SCHEMA, planted_table
from tests.training.fitting import measure_on_one_split

TRAINING = planted_table(400, 0)
DESCRIBED = SCHEMA.changed(credit="A survey", outcome=SCHEMA.outcome.changed(population="Danes"))


@pytest.fixture(scope="module")
def parent():
    return clinrisk.train(TRAINING, schema=DESCRIBED, model="logistic", notify=ignore)


@pytest.fixture
def files(parent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measure_on_one_split(monkeypatch)
    parent.save("m")
    tables = {"own": TRAINING[::-1], "a": planted_table(300, 1), "b": planted_table(300, 2)}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "population", "credit"),
    [
        (["own.csv"], "Danes", "A survey"),
        (["a.csv"], "", ""),
        (["a.csv", "--population", "Finns"], "Finns", ""),
    ],
)
def test_a_retrained_model_describes_its_own_file(files, run, arguments, population, credit):
    status, _, warnings = run("noise", "m", *arguments, "--epsilon", 20, "--out", "n")
    schema = clinrisk.load("n").schema
    assert (status, schema.outcome.population, schema.credit) == (0, population, credit)
    assert ("--population" in warnings) == (not population)


@pytest.mark.slow
def test_anonymity_is_claimed_only_while_it_applies(files, run):
    run("anonymize", "m", "own.csv", "--qi", "age", "-k", 10, "--out", "k.csv", "--model-out", "k")
    for table, applies in (("own.csv", False), ("k.csv", True)):
        assert run("noise", "k", table, "--epsilon", 20, "--out", "n")[0] == 0
        model = clinrisk.load("n")
        page = card_document(model, "n").html()
        assert ("k = 10" in page or "Smallest group, in patients" in page) == applies
        assert model.schema.outcome.population == "Danes"


def test_an_audit_of_a_bare_file_says_what_it_cannot_confirm(files, run):
    def audit(members, others):
        return run(
            "audit", "m", "--members", f"{members}.csv", "--others", f"{others}.csv", "--json"
        )

    assert "the same rows" in audit("a", "a")[2]
    assert "400 of the 400 others" in audit("a", "own")[2]
    assert json.loads(audit("a", "b")[1])["notes"][0].startswith("Inconclusive")
    assert "better than guessing" in json.loads(audit("own", "b")[1])["notes"][0]


@pytest.mark.slow
def test_an_audit_leaves_out_rows_in_the_wrong_file(files, run):
    job = work_here(submit(TRAINING))
    models.add_version("planted", queue.job_model(job.id), "ana", job=job.id, publish=True)
    pd.concat([TRAINING[:200], planted_table(50, 3)]).to_csv("in.csv", index=False)
    pd.concat([TRAINING[-30:], planted_table(100, 4)]).to_csv("out.csv", index=False)
    found = json.loads(
        run("audit", "planted", "--members", "in.csv", "--others", "out.csv", "--json")[1]
    )
    assert (found["members"], found["others"]) == (200, 100)
    status, _, error = run("audit", "planted", "--members", "a.csv", "--others", "b.csv")
    assert status == 2 and "300 of the 300 members are not in" in error


@pytest.mark.slow
def test_a_federated_card_names_the_rows_behind_its_shares():
    plan = FederationPlan(choices={"model": "logistic"}, rounds=1)
    page = card_document(simulate(Trainer("cpu"), TRAINING, SCHEMA, plan, 2), "f").html()
    assert "rounded counts of all 400 rows" in page and "event, from rounded" in page
