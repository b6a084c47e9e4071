import numpy as np

from clinrisk.workspace import models
from tests import simulated_designs as designs
from tests.data.test_study_design import LATE, SURVEY, weighted
from tests.pages.app import click, page_text, signed_in, traces, upload, values, widget


def outcome_step(page, table, target):
    app = signed_in(f"pages/admin/{page}.py")
    upload(app, "A table", "d.csv", table.to_csv(index=False).encode())
    setup = app.session_state["setup"]
    setup.choose_target(target)
    setup.step = 1
    return app, setup


def test_the_train_page_asks_and_its_curve_uses_the_answers(no_supervisor):
    table = LATE.assign(ipw=1 + 4 * LATE["frail"])
    app, setup = outcome_step("train", table, "status")
    setup.set_follow_up(time="years", start="", horizon=5)
    assert "Say what 'entry' is" in page_text(app.run()) and widget(app.button, "Next").disabled
    click(click(app, "It is an entry time"), "It is a sampling weight")
    expected = designs.rows_of(table.rename(columns={"ipw": "weight"})).mean
    curve = values(traces(app, "scatter")[0]["y"])
    assert np.isclose(curve[-1], expected, atol=0.005) and f"{expected:.1%}" in page_text(app)
    widget(app.selectbox, "Sampling weight").set_value(None).run()
    click(app, "It is an ordinary question")
    assert setup.schema().question("ipw").kind == "number"


def test_no_page_offers_what_cannot_honour_weights(no_supervisor):
    app, setup = outcome_step("federation", SURVEY, "ill")
    assert "It is a sampling weight" not in [button.label for button in app.run().button]
    setup.set_hints(weight="survey_weight")
    assert "can't honour" in page_text(app.run()) and widget(app.button, "Next").disabled
    setup.step = 4
    kinds = widget(app.switch_page("pages/admin/studies.py").run().multiselect, "Kinds").options
    assert "Naive Bayes" in kinds and "K nearest neighbours" not in kinds


def test_validation_names_a_lookalike_and_takes_it_as_the_weight(no_supervisor):
    models.add_version("survey", weighted().to_bundle().to_bytes(), "test", publish=False)
    table = designs.oversampled(designs.population(1_000, 1)).rename(columns={"weight": "ipw"})
    app = signed_in("pages/clinic/card.py")
    app.query_params.update(model="survey", version="1")
    upload(app.run(), "A table", "d.csv", table.to_csv(index=False).encode())
    assert "ipw in “Sampling weight”" in page_text(app)
    widget(app.selectbox, "Sampling weight").set_value("ipw")
    text = page_text(app.run())
    assert "looks like a sampling" not in text
    assert f"{np.average(table['ill'], weights=table['ipw']):.3f}" in text
