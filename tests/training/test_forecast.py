"""Forecasts against known hazards, other libraries and the public tables' right values."""

import io
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.data.layout import Layout
from clinrisk.outcomes.censoring import AtHorizon, timed_outcome
from clinrisk.outcomes.cox import PartialLikelihood
from clinrisk.report.card.page import card_document
from tests.simulated_hazards import FLAGS, HORIZON, cohort, true_curves
from tests.training.fitting import ensemble_of, measure_on_one_split, validation

NEW = cohort(4_000, seed=9)
QUESTIONS = ["marker", "drug", "frail", "noise"]


@cache
def forecast(rows=1_500, censoring=0.15, frail_leave=1.0):
    table = cohort(rows, 0, censoring, frail_leave)
    return clinrisk.train(table, "status", **FLAGS, model="cox", notify=ignore)


def refitted(predictor, table, **settings):
    """The predictor with another ensemble, which saves the cost of that ensemble's card."""
    return replace(predictor, ensemble=ensemble_of(table, predictor.schema, **settings))


def curves(predictor, table):
    times = range(1, HORIZON + 1)
    results = [predictor.predict(table, horizon=time, notify=ignore) for time in times]
    return np.stack([result[["risk", "competing_risk"]] for result in results], axis=2)


def only(*names):
    return NEW.assign(**{name: np.nan for name in QUESTIONS if name not in names})


@pytest.mark.slow
@pytest.mark.parametrize(("censoring", "frail_leave"), [(0.4, 1), (0.05, 12)])
def test_the_curves_recover_the_truth(censoring, frail_leave):
    cox, truth = forecast(20_000, censoring, frail_leave), true_curves(NEW)
    model = refitted(cox, cohort(20_000, 0, censoring, frail_leave), model="attentive")
    assert np.abs(curves(model, NEW) - truth).mean(axis=0).max() < 0.025
    assert np.abs(curves(model, only()[:1])[0] - truth.mean(axis=0)).max() < 0.02
    # The drug's effect fades, and the frail leave first, so neither shortcut would do.
    by_drug = curves(model, only("drug")) - truth
    for drug in (0, 1):
        assert np.abs(by_drug[NEW["drug"] == drug].mean(axis=0)).max() < 0.03
    errors = [np.abs(curves(each, NEW) - truth)[:, 0, 0].mean() for each in (model, cox)]
    assert errors[0] < 0.6 * errors[1]
    is_warned = any("depend on the answers" in warning for warning in cox.card.warnings)
    assert is_warned == (frail_leave > 1)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mlp", "nonnegative", "additive"])
def test_the_other_kinds_learn_it_too(model):
    predicted = curves(refitted(forecast(), cohort(6_000), model=model, members=1), NEW)
    assert np.abs(predicted - true_curves(NEW)).mean(axis=0).max() < 0.05


@given(st.lists(st.sampled_from([np.nan, -1e6, -3, 0, 1, 4, 1e6]), min_size=4, max_size=4))
def test_on_any_form_curves_rise_and_causes_sum_to_at_most_1(values):
    form = np.array([values], dtype=np.float32)
    form[0, 1:3] = np.where(np.isnan(form[0, 1:3]), np.nan, form[0, 1:3] > 0)
    _, (found,) = forecast().curves(form)
    assert (np.diff(found) >= -1e-15).all() and found.sum(axis=0).max() <= 1 + 1e-12


def test_the_partial_likelihood_gives_scikit_survivals_coefficients():
    table = cohort(800).assign(years=lambda table: table["years"].round(1))
    design, is_event = table[QUESTIONS].to_numpy(float), table["status"] == "relapse"
    view = AtHorizon(timed_outcome(table["years"], is_event), 99)
    likelihood = PartialLikelihood(view.risk_sets, view.had(1))

    def objective(weights):
        loss, gradient = likelihood(design @ weights, np.ones(len(table)))
        return loss, gradient @ design

    expected = CoxPHSurvivalAnalysis(ties="efron").fit(
        design, Surv.from_arrays(is_event, table["years"])
    )
    found = minimize(objective, np.zeros(4), jac=True).x
    np.testing.assert_allclose(found, expected.coef_, atol=1e-4)


def test_the_commands_work_at_a_chosen_horizon(run, tmp_path):
    model, data = tmp_path / "m.clinrisk", tmp_path / "d.csv"
    cohort(1_500).to_csv(data, index=False)
    flags = [part for name, value in FLAGS.items() for part in (f"--{name}", value)]
    assert (
        run("train", data, "--target", "status", *flags, "--model", "cox", "--out", model)[0] == 0
    )
    NEW.to_csv(data, index=False)
    _, out, err = run("predict", model, data, "--horizon", 2, "--with", "drug")
    found = pd.read_csv(io.StringIO(out))
    assert list(found) == ["risk", "answered", "flags", "competing_risk", "period", "drug"]
    assert "within 2 years" in err
    np.testing.assert_allclose(found["risk"], curves(forecast(), NEW)[:, 0, 1], atol=1e-6)
    report = json.loads(run("evaluate", model, data, "--horizon", 2, "--json")[1])
    assert report["observed_rate"] == pytest.approx(true_curves(NEW)[:, 0, 1].mean(), abs=0.02)
    assert report["intervals"]["net_benefit"][0] > 0
    why = json.loads(run("explain", model, data, "--horizon", 2, "--json")[1])
    assert why["baseline"] + sum(why["contributions"].values()) == pytest.approx(found["risk"][0])
    status, _, err = run("predict", model, data, "--horizon", 6)
    assert status and "forecasts up to 5 years" in err


def test_a_file_with_short_follow_up_is_measured_only_as_far_as_it_goes():
    late = NEW["years"] > 2
    short = NEW.assign(years=NEW["years"].clip(upper=2), status=NEW["status"].mask(late, "well"))
    with pytest.raises(ClinriskError, match="Choose a horizon of 2 or less"):
        forecast().evaluate(short, notify=ignore)
    found, whole = (forecast().evaluate(t, horizon=2, notify=ignore) for t in (short, NEW))
    assert found["auroc"] == pytest.approx(whole["auroc"])


def test_the_card_has_earlier_horizons_and_risk_groups():
    model = forecast()
    assert [earlier.time for earlier in model.card.development.earlier_horizons] == [1, 2, 3, 4]
    assert sum(group.n for group in model.card.development.risk_groups) == 1_500
    for group in model.card.development.risk_groups:
        assert abs(group.predicted[-1] - group.observed[-1].value) < 0.08
    assert model.at(2).card.development.evaluation.events < model.card.development.evaluation.events
    assert "by risk group" in card_document(model, "m").html()


def test_recalibration_moves_the_whole_curve():
    faster = cohort(2_000, seed=3).assign(years=lambda table: table["years"] * 0.9)
    faster["years"] = faster["years"].where(faster["years"] > 2, faster["years"] ** 2 / 2)
    new = validation(forecast(), faster).recalibrated("others")
    for time in (1, HORIZON):
        report = new.evaluate(faster, horizon=time, notify=ignore)
        assert report["mean_risk"] == pytest.approx(report["observed_rate"], abs=0.012)
    assert new.card.outcome_mean == pytest.approx(report["observed_rate"])
    before = forecast().evaluate(faster, horizon=1, notify=ignore)
    assert before["mean_risk"] < before["observed_rate"] - 0.03


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"model": "forest"},
            "censored rows. Choose cox .*, or one of attentive, nonnegative, additive, mlp",
        ),
        ({"dp_epsilon": 3}, "DP-SGD and federation can't make a forecast"),
        ({"positive_share": 0.2}, "no effect on a time to an event"),
        ({"horizon": 9}, "Choose a horizon of 6 or less"),
    ],
)
def test_what_cannot_forecast_says_why(settings, message):
    with pytest.raises(ClinriskError, match=message):
        clinrisk.train(NEW, "status", **FLAGS | settings, notify=ignore)


@cache
def yes_no_model():
    """As an earlier release trained one: its schema has follow-up keys, which it ignored."""
    table = cohort(1_500).drop(columns="years")
    model = clinrisk.train(
        table,
        "status",
        positive="relapse",
        negative=["well", "death"],
        model="logistic",
        notify=ignore,
    )
    outcome = model.schema.outcome.changed(follow_up="years", follow_up_needed=3)
    return replace(
        model,
        ensemble=replace(model.ensemble, layout=Layout(model.schema.changed(outcome=outcome))),
    )


def kaplan_meier(table, time):
    outcome = timed_outcome(table["years"], table["status"] == "relapse")
    steps = [
        1 - (outcome["cause"][outcome["time"] == t].sum() / (outcome["time"] >= t).sum())
        for t in np.unique(outcome["time"])
        if t <= time
    ]
    return 1 - np.prod(steps)


def test_a_schema_with_follow_up_keys_trains_as_a_forecast(monkeypatch):
    schema = yes_no_model().schema
    measure_on_one_split(monkeypatch)
    model = clinrisk.train(NEW, schema=schema, model="cox", notify=ignore)
    assert model.predict(only(), notify=ignore)["risk"][0] == pytest.approx(
        kaplan_meier(NEW, 3), abs=0.01
    )
    with pytest.raises(ClinriskError, match=r'would give wrong risks.*model="cox"'):
        clinrisk.train(NEW, schema=schema, model="logistic", notify=ignore)
    complete = NEW.assign(years=3)
    assert clinrisk.train(complete, schema=schema, model="tree", notify=ignore).card.rows == len(
        NEW
    )


def test_a_yes_no_model_with_follow_up_keys_is_measured_and_recalibrated_with_censoring():
    model, expected, said = yes_no_model(), kaplan_meier(NEW, 3), []
    assert model.evaluate(NEW, notify=ignore)["observed_rate"] == pytest.approx(expected)
    new = validation(model, NEW).recalibrated("others")
    assert new.predict(NEW, notify=ignore)["risk"].mean() == pytest.approx(expected, abs=0.015)
    assert "trained on" in model.evaluate(cohort(1_500), notify=ignore)["notes"][-1]
    model.evaluate(NEW.drop(columns="years"), notify=said.append)
    assert "followed for the whole period" in said[0]


@pytest.mark.slow
def test_the_privacy_steps_and_the_comparison_take_a_forecast(run, tmp_path, monkeypatch):
    model, data, out = (tmp_path / name for name in ("m.clinrisk", "d.csv", "new.clinrisk"))
    forecast().save(model)
    measure_on_one_split(monkeypatch)
    cohort(1_500).to_csv(data, index=False)
    status, _, err = run("minimize", model, data, "--agreement", 0.85, "--out", out)
    assert status == 0, err
    short = clinrisk.load(out)
    assert "noise" not in [question.name for question in short.schema.questions]
    assert np.abs(curves(short, NEW) - curves(forecast(), NEW)).mean() < 0.03

    released = tmp_path / "anonymous.csv"
    status, _, err = run(
        "anonymize", model, data, "--qi", "marker", "-k", 10, "--out", released, "--model-out", out
    )
    assert status == 0, err
    assert pd.read_csv(released)["years"].equals(cohort(1_500)["years"])
    assert np.abs(curves(clinrisk.load(out), NEW) - curves(forecast(), NEW)).mean() < 0.03

    cohort(600).to_csv(data, index=False)
    flags = [part for name, value in FLAGS.items() for part in (f"--{name}", value)]
    status, text, err = run(
        "study", "compare", data, "--target", "status", *flags, "--folds", 2, "--json"
    )
    assert status == 0, err
    found = {row["model"]: row["auroc"] for row in json.loads(text)["results"]}
    assert (
        set(found) == {"attentive", "nonnegative", "mlp", "cox", "additive"}
        and min(found.values()) > 0.65
    )


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("breast_rotterdam.csv", ("event", "days", 1826, None, None), [0.430]),
        ("breast_gbsg.csv", ("event", "days", 1826, None, None), [0.508]),
        ("mgus.csv", ("status", "months", 240, "progression", "death"), [0.100, 0.724]),
    ],
)
def test_an_empty_form_gives_each_public_tables_right_value(real_data, name, flags, expected):
    flags = dict(zip(("target", "time", "horizon", "positive", "competing"), flags, strict=True))
    model = clinrisk.train(real_data / name, **flags, model="cox", notify=ignore)
    found = np.ravel(list(vars(model.result(model.layout.blank())).values()))
    np.testing.assert_allclose(found, expected, atol=0.001)
