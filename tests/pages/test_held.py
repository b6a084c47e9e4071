"""What a tab lets go of when a file is deleted, and when its account changes."""

import gc

import pandas as pd
import pytest

from clinrisk.base.errors import ClinriskError
from clinrisk.jobs.uploads import stacked_upload
from clinrisk.ui.held import release_ended
from clinrisk.workspace import accounts, erasure, models, queue
from clinrisk.workspace.catalog import Entry
from clinrisk.workspace.datasets import Upload, list_datasets
from tests.fixtures import stored_model
from tests.pages.app import PASSWORD, click, gauge, page_text, signed_in, start, upload, widget
from tests.planted import planted_table
from tests.web.visitor import end_sign_in

MARKER = "held_marker"
CSV = planted_table(200, seed=0).assign(**{MARKER: 1}).to_csv(index=False).encode()
OTHER_CSV = planted_table(150, seed=1).to_csv(index=False).encode()
TRAIN, ASSESS = "pages/admin/train.py", "pages/clinic/assess.py"


def store(file):
    queue.cancel_job(queue.add_job("train", "a run", {}, file, "ana"), "ana")


def store_and_delete(content=CSV):
    store(Upload("d.csv", content))
    erasure.delete_dataset(list_datasets()[0]["id"], "ana")


def is_in_memory():
    """Whether any table that was read from the file is still alive."""
    gc.collect()
    return any(type(each) is pd.DataFrame and MARKER in each for each in gc.get_objects())


def with_patient(app):
    widget(app.switch_page(ASSESS).run().text_input, "Weight").set_value("93").run()
    assert gauge(app) is not None
    return app


def sign_in(app, name):
    app.switch_page(TRAIN).run()
    widget(app.text_input, "User name").set_value(name)
    widget(app.text_input, "Password").set_value(PASSWORD)
    return click(app, "Sign in")


@pytest.fixture(autouse=True)
def no_earlier_set_ups(home):
    release_ended()


@pytest.mark.parametrize("page", ["admin/train", "admin/privacy", "clinic/batch", "clinic/card"])
def test_deletion_reaches_every_page_that_reads_a_file(page):
    models.add_version("heart", stored_model("logistic"), "ana", publish=True)
    app = signed_in(f"pages/{page}.py")
    if page == "admin/privacy":
        widget(app.selectbox, "Model").set_value("heart, version 1").run()
    upload(app, "A table", "d.csv", CSV)
    assert is_in_memory()
    store_and_delete()
    assert not app.run().exception and "has deleted a file" in app.toast[0].value
    assert not is_in_memory()


def test_deletion_reaches_a_table_stacked_from_the_file():
    app = signed_in("pages/admin/federation.py")
    files = [("a.csv", CSV, "text/csv"), ("b.csv", CSV.replace(b",1\n", b",2\n"), "text/csv")]
    widget(app.file_uploader, "The sites").set_value(files).run()
    assert "400 rows" in page_text(click(app, "Use these files"))
    store_and_delete()
    assert "Upload a file" in page_text(app.run()) and not is_in_memory()


def test_deletion_keeps_the_patient_and_a_set_up_for_another_file():
    app = with_patient(signed_in(ASSESS)).switch_page(TRAIN).run()
    upload(app, "A table", "d.csv", CSV)
    widget(click(app, "Next").selectbox, "Outcome column").set_value("ill").run()
    upload(click(app, "Back"), "A table", "other.csv", OTHER_CSV)
    assert widget(app.button, "Use the choices made for d.csv")
    store_and_delete()
    assert "150 rows" in page_text(app.run()) and app.session_state["setup"].earlier is None
    assert gauge(app.switch_page(ASSESS).run()) is not None


def test_a_reloaded_tab_does_not_get_a_deleted_file():
    app, reloaded = signed_in(TRAIN), start()
    upload(app, "A table", "d.csv", CSV)
    store_and_delete()
    reloaded.session_state["token"] = app.session_state["token"]
    assert "Upload a file" in page_text(reloaded.switch_page(TRAIN).run())


def test_no_copy_from_before_the_deletion_can_be_stored():
    copy, other = Upload("d.csv", CSV), Upload("other.csv", OTHER_CSV)
    store_and_delete()
    for file in (copy, stacked_upload({"a": copy, "b": other}, "site")[0]):
        with pytest.raises(ClinriskError, match="upload it again"):
            store(file)
    assert list_datasets() == []
    store(Upload("d.csv", CSV))
    assert len(list_datasets()) == 1


def test_the_form_of_a_deleted_model_goes():
    models.add_version("planted", stored_model("logistic"), "ana", publish=True)
    app = start("planted")
    widget(app.text_input, "age").set_value("80").run()
    models.retire("planted", "ana")
    erasure.delete_version(Entry("planted", 1), "ana")
    assert "deleted a model" in app.run().toast[0].value
    assert "planted" not in app.session_state["consultations"] and not app.error


def test_the_wizard_lets_a_file_go():
    app = signed_in(TRAIN)
    upload(app, "A table", "d.csv", CSV)
    widget(click(app, "Next").selectbox, "Outcome column").set_value("ill").run()
    assert "Upload a file" in page_text(click(click(app, "Back"), "Remove the file"))
    assert not is_in_memory()


def test_batch_lets_a_file_go():
    app = start().switch_page("pages/clinic/batch.py").run()
    upload(app, "A table", "d.csv", b"Sex,held_marker\nMale,1\n")
    assert is_in_memory()
    app.switch_page(ASSESS).run().switch_page("pages/clinic/batch.py").run()
    assert "Upload a file" in page_text(click(app, "Remove")) and not is_in_memory()


@pytest.mark.parametrize("ending", ["expired", "no longer an admin"])
def test_the_next_admin_finds_nothing_of_the_one_before(ending):
    accounts.add_account("bo", PASSWORD, "admin", "test")
    app = with_patient(signed_in(ASSESS)).switch_page(TRAIN).run()
    upload(app, "A table", "d.csv", CSV)
    end_sign_in(app.session_state["token"], ending)
    assert "Upload a file" in page_text(sign_in(app, "bo")) and not is_in_memory()
    assert gauge(app.switch_page(ASSESS).run()) is None


def test_an_admin_who_signs_in_over_a_clinician_ends_that_sign_in():
    accounts.add_account("bo", PASSWORD, "admin", "test")
    app = with_patient(signed_in(ASSESS, role="clinician"))
    clinician = app.session_state["token"]
    assert gauge(sign_in(app, "bo").switch_page(ASSESS).run()) is None
    assert accounts.account_for(clinician) is None


def test_on_a_laptop_the_patient_outlasts_a_sign_in_but_not_its_end():
    accounts.add_account("bo", PASSWORD, "admin", "test")
    app = sign_in(with_patient(start()), "bo")
    assert gauge(app.switch_page(ASSESS).run()) is not None
    accounts.set_password("bo", "another password", "test")
    assert gauge(app.run()) is None
