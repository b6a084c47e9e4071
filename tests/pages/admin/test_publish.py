import json
from dataclasses import replace

import numpy as np
import pytest

import clinrisk
from clinrisk.models.bundle import Bundle
from clinrisk.spec.card import Estimate
from clinrisk.workspace import catalog, models, queue
from tests.fixtures import stored_model
from tests.jobs.running import submit, work_here
from tests.pages.app import click, page_text, signed_in, start, upload, widget
from tests.planted import planted_table

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_supervisor")]


def with_auroc(value):
    bundle = Bundle.from_bytes(stored_model("logistic"), "m")
    metrics = {"auroc": Estimate(value=value, low=value - 0.04, high=value + 0.04)}
    development = bundle.card.development
    evaluation = development.evaluation.changed(metrics=metrics)
    card = bundle.card.changed(measurements=[development.changed(evaluation=evaluation)])
    return replace(bundle, card=card).to_bytes()


def csv(table):
    return table.to_csv(index=False).encode()


def test_a_model_at_chance_needs_a_confirmation_and_its_wording_can_be_corrected():
    table = planted_table(300, 0)
    table["ill"] = np.random.default_rng(1).permutation(table["ill"])
    job = work_here(submit(table, title="Quality of life"))
    app = signed_in("pages/admin/train.py")
    app.query_params["job"] = str(job.id)
    assert "No better than chance" in page_text(app.run()) and "Quality of life" in page_text(app)
    assert widget(app.button, "Publish as").disabled
    for label, text in (("Title", "Diabetes"), ("The outcome", "diabetes"), ("Name", "sugar")):
        widget(app.text_input, label).set_value(text).run()
    token, app = app.session_state["token"], start()
    app.session_state["token"] = token
    app.switch_page("pages/admin/train.py").query_params["job"] = str(job.id)
    assert "The chance of diabetes" in page_text(app.run())
    widget(app.checkbox, "Publish it anyway").check().run()
    assert "Published as sugar, version 1" in page_text(click(app, "Publish as sugar"))
    schema = clinrisk.load("sugar").schema
    assert (schema.title, schema.outcome.wording) == ("Diabetes", "diabetes")


def test_publishing_an_earlier_jobs_model_again_says_what_it_withdraws():
    job = work_here(submit(planted_table(300, 0))).id
    models.add_version("planted", queue.job_model(job), "ana", job=job, publish=True)
    models.add_version("planted", stored_model("logistic"), "ana", publish=True)
    app = signed_in("pages/admin/train.py")
    app.query_params["job"] = str(job)
    assert "withdraws version 2." in page_text(app.run())


def test_only_a_clearly_worse_version_needs_a_confirmation():
    for auroc in (0.84, 0.58, 0.82):
        models.add_version("planted", with_auroc(auroc), "test", publish=auroc == 0.84)
    app = signed_in("pages/admin/models.py")
    assert "Clearly worse than planted, version 1, which it replaces" in page_text(app)
    assert [app.button(f"publish-planted, version {n}").disabled for n in (2, 3)] == [True, False]


@pytest.mark.parametrize("role", ["admin", "clinician"])
def test_only_an_admin_reads_a_version_that_is_not_published(role):
    models.add_version("planted", stored_model("logistic"), "test", publish=False)
    if role == "admin":
        app = click(signed_in("pages/admin/models.py"), "Read and validate")
    else:
        app = signed_in("pages/clinic/card.py", role)
        app.query_params.update(model="planted", version="1")
        app.run()
    assert ("planted, version 1" in page_text(app)) == (role == "admin")
    assert ("Validate on a file" in [tab.label for tab in app.tabs]) == (role == "admin")


def test_importing_or_recalibrating_twice_makes_one_version():
    app = signed_in("pages/admin/models.py")
    widget(app.file_uploader, "A model").set_value(("m", stored_model("tree"), "application/zip"))
    widget(app.text_input, "Name").set_value("planted")
    click(click(app, "Import"), "Import")
    assert len(models.list_versions()) == 1
    models.publish_version("planted", 1, "test")
    app.session_state["chosen_model"] = "planted"
    upload(
        app.switch_page("pages/clinic/card.py").run(),
        "A table",
        "d.csv",
        csv(planted_table(300, 4)),
    )
    widget(app.text_input, "Who these").set_value("our wards")
    click(click(app, "Save as"), "Save as")
    assert len(models.list_versions()) == 2


def test_a_privacy_job_keeps_its_model_population_and_warnings_but_quotes_no_cell():
    models.add_version("planted", stored_model("logistic"), "test", publish=False)
    app = signed_in("pages/admin/privacy.py")
    widget(app.selectbox, "Model").set_value("planted, version 1").run()
    models.add_version("another", stored_model("tree"), "test", publish=True)
    table = planted_table(300, 5).assign(postcode="N1")
    table.loc[0, "smoker"] = "ask Mrs X"
    upload(app, "A table", "d.csv", csv(table))
    widget(app.text_input, "Who these").set_value("our wards").run()
    click(app, "Run this step")
    job = work_here(queue.active_jobs()[0].id)
    assert "Left out of the anonymized table" in page_text(app.run())
    assert "Mrs X" not in json.dumps(job.result)
    assert catalog.Entry("planted", 2).bundle.schema.outcome.population == "our wards"
