import numpy as np
import pytest

from clinrisk.data.synthetic import synthetic_cohort
from clinrisk.workspace import models
from tests.fixtures import stored_model
from tests.pages.app import page_text, start, traces, upload, values, widget

VIEWS = {"Received": "bar", "Heatmap": "heatmap", "Two patients": "heatmap"}
VIEWS |= {"By outcome": "heatmap", "Stability": "heatmap", "Against importance": "scatter"}


def opened(model, view="Received"):
    app = start()
    app.session_state["chosen_model"] = model
    return show(app.switch_page("pages/clinic/attention.py"), view)


def show(app, view):
    app.session_state["view"] = view
    assert not app.run().exception
    return app


@pytest.mark.parametrize("model", ["heart", "melanoma", "melanoma-demo"])
def test_every_view_works_at_once_on_a_shipped_model(model):
    app = opened(model)
    for view, kind in VIEWS.items():
        assert traces(show(app, view), kind), view
    assert "not which way the risk moves" in page_text(app)


def test_the_difference_is_the_second_patient_minus_the_first():
    first, second, difference = (
        values(t["z"]) for t in traces(opened("heart", "Two patients"), "heatmap")
    )
    np.testing.assert_allclose(difference, second - first, atol=1e-6)
    assert np.abs(difference).max() > 0.01


def test_selecting_a_question_shows_both_directions():
    app = opened("heart", "Heatmap")
    widget(app.selectbox, "Select a question").set_value(0)
    assert "What attends to “Age”" in page_text(show(app, "Heatmap"))


def test_an_uploaded_file_is_shown_patient_by_patient():
    app, table = opened("melanoma-demo", "By outcome"), synthetic_cohort(60, seed=2)
    upload(app, "A table", "d.csv", table.to_csv(index=False).encode())
    assert "patients of this group" in page_text(show(app, "By outcome"))
    assert "patients of this group" in page_text(show(show(app, "Received"), "By outcome"))


@pytest.mark.parametrize(
    ("kind", "words"), [("logistic", "has no attention"), ("nonnegative", "The lowest result")]
)
def test_other_kinds_show_their_importances(kind, words):
    models.add_version("planted", stored_model(kind), "test", publish=True)
    app = opened("planted")
    assert words in page_text(app)
    assert traces(app, "bar")
