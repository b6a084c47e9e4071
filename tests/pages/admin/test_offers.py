"""Each page, command and function offers only what it will do."""

import pytest

import clinrisk
from clinrisk.base.errors import ClinriskError
from clinrisk.studies.study import Options
from clinrisk.workspace import models
from tests.fixtures import stored_model
from tests.pages.app import page_text, signed_in, upload, widget
from tests.planted import planted_table

TABLE = planted_table(300, 0).assign(hospital=list("ABCD") * 75)


def at_step(page, step):
    app = signed_in(f"pages/admin/{page}.py")
    upload(app, "A table", "d.csv", TABLE.to_csv(index=False).encode())
    setup = app.session_state["setup"]
    setup.choose_target("ill")
    setup.set_about("subgroups", ["smoker"])
    setup.step = step
    return app.run()


def test_federation_offers_no_further_results_and_assumes_no_sites(no_supervisor):
    app = at_step("federation", 1)
    assert [each.label for each in app.multiselect] == ["Which value is the event?"]
    assert "results by 'smoker'" in page_text(app)
    assert not any("forecast" in option for option in widget(app.radio, "When").options)
    app.session_state["setup"].step = 4
    assert widget(app.run().button, "Start the").disabled
    widget(app.selectbox, "The column that names").set_value("hospital").run()
    assert "4 sites" in page_text(app) and not widget(app.button, "Start the").disabled


def test_a_study_offers_the_kinds_that_it_can_vary_by_their_titles(no_supervisor):
    app = at_step("studies", 4)
    assert "Naive Bayes" in widget(app.multiselect, "Kinds").options
    widget(app.radio, "Study").set_value("ablation").run()
    networks = ["Attentive network", "Non-negative MLP", "Plain MLP"]
    assert widget(app.multiselect, "Kinds").options == networks


@pytest.mark.parametrize(
    ("model", "why"), [("heart-10y, as shipped", "a forecast"), ("t, version 1", "decision tree")]
)
def test_privacy_says_why_it_offers_no_dp_sgd(no_supervisor, model, why):
    models.add_version("t", stored_model("tree"), "test", publish=False)
    app = widget(signed_in("pages/admin/privacy.py").selectbox, "Model").set_value(model).run()
    assert "DP-SGD" not in widget(app.radio, "Step").options and why in page_text(app)


@pytest.mark.parametrize(
    "command",
    [
        ("study", "compare", "d.csv", "--subgroup", "smoker"),
        ("federate", "d.csv", "--parts", 2, "--out", "m", "--subgroup", "smoker"),
        ("train", "d.csv", "--dp-epsilon", 1, "--out", "m", "--subgroup", "smoker"),
        ("study", "compare", "d.csv", "--site", "hospital"),
    ],
)
def test_a_command_refuses_what_it_would_ignore(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("d.csv", index=False)
    status, _, said = run(*command, "--target", "ill")
    assert status and ("no results by subgroup" in said or "'site' would have no effect" in said)


def test_python_refuses_subgroups_under_dp_sgd():
    with pytest.raises(ClinriskError, match="no results by subgroup"):
        clinrisk.train(TABLE, "ill", subgroups="smoker", dp_epsilon=1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"folds": 1}, "folds: give a number of 2 or more"),
        ({"folds": "many"}, "folds: give a whole number"),
        ({"models": 3}, "models: give a list"),
        ({"vary": "all"}, "vary: choose 'width' or 'loss'"),
    ],
)
def test_a_refused_option_is_told_in_plain_words(fields, message):
    with pytest.raises(ClinriskError, match=message):
        Options.parse(fields, "the options")
