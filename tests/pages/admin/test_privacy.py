import io
import time

import pandas as pd
import pytest

import clinrisk
from clinrisk.federated.plan import FederationPlan
from clinrisk.workspace import erasure, models, queue
from tests.fixtures import stored_model
from tests.jobs.running import work_here
from tests.pages.app import click, gauge, page_text, signed_in, traces, upload, widget
from tests.planted import gappy_table

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_supervisor", "seeded_noise")]


def csv(rows, seed):
    return gappy_table(rows, seed).to_csv(index=False).encode()


@pytest.fixture
def app():
    models.add_version("planted", stored_model("logistic"), "test", publish=False)
    app = signed_in("pages/admin/privacy.py")
    return widget(app.selectbox, "Model").set_value("planted, version 1").run()


def take_step(app, step, rows=1_500):
    widget(app.radio, "Step").set_value(step).run()
    if step == "audit":
        upload(app, "Rows that", "in.csv", csv(300, 0))
        upload(app, "Like rows", "out.csv", csv(300, 1))
    else:
        upload(app, "A table", "d.csv", csv(rows, 5))
    if step == "dp":
        widget(app.checkbox, "I have checked").check().run()
    click(app, "Run this step")
    job = work_here(queue.active_jobs()[0].id)
    assert job.state == "done", job.error
    assert not app.run().exception
    return job


def test_anonymizing_gives_a_version_and_a_table_that_expires(app, monkeypatch):
    job = take_step(app, "anonymize")
    assert "Smallest group" in page_text(app) and "Attack AUROC" in page_text(app)
    assert (
        pd.read_csv(io.BytesIO(queue.job_table(job.id))).groupby("age", dropna=False).size().min()
        >= 10
    )
    assert [row["version"] for row in models.list_versions()] == [2, 1]
    click(app, "Publish as planted")
    assert "from planted, version 1" in clinrisk.load("planted").card.lineage[0]
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    erasure.expire_datasets()
    assert queue.job_table(job.id) is None


@pytest.mark.parametrize(
    ("step", "name", "rows", "expected"),
    [
        ("minimize", "planted-short", 1_500, "Agreement above"),
        ("dp", "planted", 8_000, "Epsilon spent"),
        ("dp", "planted", 300, "unmeasured"),
    ],
)
def test_the_result_works_on_every_clinic_page(app, step, name, rows, expected):
    take_step(app, step, rows)
    assert expected in page_text(app)
    if expected == "unmeasured":
        widget(app.checkbox, "Publish it anyway").check().run()
    click(app, "Publish as")
    app.session_state["chosen_model"] = name
    app.query_params.clear()
    assert expected in page_text(app.switch_page("pages/clinic/card.py").run())
    for page in ("clinic/attention", "clinic/batch", "admin/models", "clinic/assess"):
        assert not app.switch_page(f"pages/{page}.py").run().exception
    field = widget(app.text_input, "age")
    field.set_value("70").run()
    assert 0 < gauge(app) < 1


def test_an_audit_goes_on_the_card(app):
    take_step(app, "audit")
    assert "evidence, not proof" in page_text(app)


def test_a_federation_of_separate_files_is_compared_and_published(monkeypatch):
    # The page has no field for the rounds, and the comparison trains fifteen more models.
    usual = FederationPlan.settings
    monkeypatch.setattr(
        FederationPlan,
        "settings",
        lambda plan, *rest, **named: usual(plan.changed(rounds=2), *rest, **named),
    )
    app = signed_in("pages/admin/federation.py")
    files = [
        (f"{name}.csv", csv(300, seed), "text/csv") for seed, name in enumerate(["east", "west"])
    ]
    widget(app.file_uploader, "The sites").set_value(files).run()
    click(app, "Use these files")
    app.session_state["setup"].choose_target("ill")
    app.session_state["setup"].step = 4
    widget(app.run().selectbox, "Kind of model").set_value("logistic").run()
    click(app, "Start the federation")
    assert work_here(queue.active_jobs()[0].id).state == "done"
    assert traces(app.run(), "scatter") and "west alone" in page_text(app)
    click(app, "Publish as")
    assert clinrisk.load("ill-local").card.privacy[0].facts["Site west"] == "300 rows"


def test_starting_a_step_twice_queues_one_job(app):
    for _ in range(2):
        upload(app, "A table", "d.csv", csv(300, 5))
        click(app, "Run this step")
        click(app, "Back to the set-up")
    assert len(queue.active_jobs()) == 1


def can_run(app):
    return "Run this step" in [button.label for button in app.button]


def test_a_schema_that_may_have_been_guessed_is_confirmed_for_each_step(app):
    upload(app, "A table", "d.csv", csv(300, 5))
    for step in ("noise", "dp"):
        widget(app.radio, "Step").set_value(step).run()
        assert "older model" in app.error[0].value and not can_run(app)
        assert can_run(widget(app.checkbox, "I have checked").check().run())


def test_the_budget_spent_is_shown_and_confirmed_before_the_next_run(app):
    widget(app.radio, "Step").set_value("dp").run()
    upload(app, "A table", "d.csv", csv(300, 5))
    widget(app.checkbox, "I have checked").check().run()
    assert "no earlier run" in page_text(app)
    click(app, "Run this step")
    click(app, "Back to the set-up")
    upload(app, "A table", "copy.csv", csv(300, 5))
    widget(app.checkbox, "I have checked").check().run()
    assert not can_run(app) and can_run(widget(app.checkbox, "Spend again").check().run())
    total = "have spent epsilon 1 and delta 1e-06 in 1 earlier run"
    assert total in page_text(app) and "(queued)" in app.dataframe[0].value["Run"][0]
    work_here(queue.active_jobs()[0].id)
    widget(app.number_input, "Epsilon").set_value(2.5).run()
    assert total in page_text(app) and "only epsilon 3.5 and delta 2e-06" in page_text(app)
    assert not can_run(app)
    click(widget(app.checkbox, "Spend again").check().run(), "Run this step")
    assert queue.active_jobs()[0].request["request"]["spend_again"]
