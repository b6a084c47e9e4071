import pytest

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.ui.admin.train.setup import KNOWN_AT_START
from clinrisk.workspace import models
from tests.pages.app import click, gauge, open_tab, page_text, signed_in, traces, upload, widget
from tests.simulated_hazards import FLAGS, cohort

TABLE = cohort(900)
CSV = TABLE.to_csv(index=False).encode()


@pytest.fixture(scope="module")
def model():
    return clinrisk.train(TABLE, "status", **FLAGS, members=1, epochs=1, notify=ignore)


def opened(model, page):
    models.add_version("relapse", model.to_bundle().to_bytes(), "ana", publish=True)
    app = signed_in(page)
    app.session_state["chosen_model"] = "relapse"
    return app.run()


def risk(model, horizon):
    return model.predict(TABLE[:1][["marker"]].assign(marker=1.5), horizon=horizon, notify=ignore)


def test_every_tab_follows_the_horizon_and_names_it(model):
    app = opened(model, "pages/clinic/assess.py")
    widget(app.text_input, "marker").set_value("1.5").run()
    assert gauge(app) == pytest.approx(risk(model, 5)["risk"][0])
    widget(app.selectbox, "Horizon").set_value(2.0).run()
    assert gauge(app) == pytest.approx(risk(model, 2)["risk"][0])
    assert app.title[0].value.endswith("within 2 years")
    own, population = traces(app, "scatter")
    assert (own["x"][-1], own["y"][-1]) == pytest.approx((2, gauge(app)))
    assert population["y"][-1] == pytest.approx(model.at(2).card.outcome_mean)
    assert (
        f"About {round(100 * risk(model, 2)['competing_risk'][0])} of 100 have status = death"
        in page_text(app)
    )
    for tab, phrase in {
        "Ask next": "this patient's result within 2 years",
        "Why this number": "to the risk within 2 years",
        "Attention": "behind the risk within 2 years",
    }.items():
        assert phrase in page_text(open_tab(app, tab))
    assert "within 2 years" in open_tab(app, "Take it along").code[0].value
    assert widget(click(app, "New patient").selectbox, "Horizon").value == 5


def test_batch_scores_at_the_chosen_horizon(model):
    app = opened(model, "pages/clinic/batch.py")
    upload(app, "A table", "d.csv", CSV)
    widget(app.selectbox, "Horizon").set_value(3.0).run()
    shown = app.dataframe[-1].value
    assert shown["risk"].tolist() == pytest.approx(model.predict(TABLE, horizon=3)["risk"].tolist())
    assert set(shown["horizon"]) == {"within 3 years"}


def test_the_card_and_the_attention_page_take_a_forecast(model):
    app = opened(model, "pages/clinic/card.py")
    upload(app, "A table", "new.csv", cohort(900, seed=4).to_csv(index=False).encode())
    assert "Against Cox regression" in page_text(app) and page_text(app).count("Over time") == 2
    app.switch_page("pages/clinic/attention.py").run()
    for view in ("By outcome", "Against importance"):
        app.session_state["view"] = view
        assert "within 5 years" in page_text(app.run()) and not app.exception


def test_the_outcome_step_shows_the_follow_up_and_refuses_a_late_horizon(no_supervisor):
    app = signed_in("pages/admin/train.py")
    upload(app, "A table", "d.csv", CSV)
    widget(click(app, "Next").selectbox, "Outcome column").set_value("status").run()
    widget(app.radio, "When").set_value("forecast").run()
    widget(app.selectbox, "Follow-up time").set_value("years").run()
    widget(app.multiselect, "Which value is the event").set_value(["relapse"]).run()
    widget(app.multiselect, "Which values are competing").set_value(["death"]).run()
    widget(app.number_input, "Horizon").set_value(7).run()
    app.checkbox(key=KNOWN_AT_START).check().run()
    assert "Choose a horizon of 6 or less" in page_text(app) and widget(app.button, "Next").disabled
    assert not widget(app.number_input, "Horizon").set_value(1826).run().exception
    widget(app.text_input, "Codes for not known").set_value("year=99").run()
    assert widget(app.text_input, "Codes for not known").value == "year=99"
    widget(app.number_input, "Horizon").set_value(4).run()
    censored = ((TABLE["status"] == "well") & (TABLE["years"] < 4)).sum()
    assert f"{censored} of 900 rows" in page_text(app)
    assert f"<td>{(TABLE['years'] >= 4).sum()}</td>" in page_text(app)
    assert not widget(app.button, "Next").disabled

    widget(app.multiselect, "Which values are competing").set_value([]).run()
    assert not app.session_state["setup"].schema().outcome.competing
    widget(app.radio, "When").set_value("present").run()
    assert "years" in [q.name for q in app.session_state["setup"].schema().questions]


WEEKS = cohort(900, seed=4).eval("years = years * 365.25 / 7").to_csv(index=False).encode()


def test_retraining_asks_for_the_unit_of_unlike_times(model, no_supervisor):
    app = opened(model, "pages/admin/train.py")
    upload(
        app, "A table", "d.csv", cohort(900, seed=4).eval("years = years * 12").to_csv().encode()
    )
    next(button for button in app.button if "(relapse)" in button.label).click().run()
    click(app, "Next").checkbox(key=KNOWN_AT_START).check().run()
    assert "may be in another unit" in page_text(app) and widget(app.button, "Next").disabled
    widget(app.selectbox, "Unit of time").set_value("months").run()
    assert app.session_state["setup"].schema().outcome.follow_up_needed == 60
    assert not widget(app.button, "Next").disabled


def test_a_validation_names_the_control_for_its_time_unit(model):
    app = opened(model, "pages/clinic/card.py")
    upload(app, "A table", "new.csv", WEEKS)
    assert "Unit of its times" in app.error[0].value
    widget(app.selectbox, "Unit of its times").set_value("weeks").run()
    assert not app.error and "Which answers have shifted" in page_text(app)
