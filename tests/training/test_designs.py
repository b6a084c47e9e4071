"""A model of a biased sample gives the population's risks."""

import numpy as np
import pytest
import torch

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.data.measured import FileCoding
from clinrisk.spec.schema import Outcome
from clinrisk.training.neural.samplers import draw_by_weight
from tests.simulated_designs import (
    YES_NO,
    censored,
    entering_late,
    oversampled,
    population,
    rows_of,
    schema_for,
)
from tests.training.fitting import ensemble_of, validation

NEW = population(3_000, seed=7)
ANSWERS = rows_of(NEW).answers
SAMPLE = oversampled(population(9_000))


def assert_true_risks(ensemble, error, blanks=([0], [1], [0, 1, 2])):
    assert np.abs(ensemble.predict(ANSWERS) - NEW["risk"]).mean() < error
    for hidden in blanks:
        forms = ANSWERS.copy()
        forms[:, hidden] = np.nan
        assert ensemble.predict(forms).mean() == pytest.approx(NEW["risk"].mean(), abs=0.025)


@pytest.mark.parametrize("model", ["logistic", "additive", "attentive", "naive-bayes"])
def test_weights_undo_oversampling(model):
    assert SAMPLE["ill"].mean() > NEW["risk"].mean() + 0.2
    members = {"members": 1} if model == "attentive" else {}
    assert_true_risks(ensemble_of(SAMPLE, schema_for(SAMPLE, YES_NO), model=model, **members), 0.06)


def test_a_forest_takes_weights_too():
    ensemble = ensemble_of(SAMPLE, schema_for(SAMPLE, YES_NO), model="forest", members=1)
    assert_true_risks(ensemble, 0.06, blanks=([], [0, 1, 2]))


@pytest.mark.parametrize("model", ["cox", "additive", "attentive"])
@pytest.mark.parametrize("design", [oversampled, entering_late])
def test_a_forecast_undoes_its_design(design, model):
    table = censored(design(population(6_000)))
    members = {"members": 1} if model == "attentive" else {}
    assert_true_risks(ensemble_of(table, schema_for(table), model=model, **members), 0.04)


@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_rescaled_weights_give_the_same_fit(model):
    table, settings = SAMPLE[:600], {"model": model, "members": 1}
    first, second = (
        ensemble_of(each, schema_for(table, YES_NO), **settings).predict(ANSWERS)
        for each in (table, table.assign(weight=table["weight"] * 1_000))
    )
    np.testing.assert_array_equal(first, second)


def test_the_card_and_the_likely_answers_are_the_populations():
    model = clinrisk.train(
        SAMPLE, schema=schema_for(SAMPLE, YES_NO), model="logistic", notify=ignore
    )
    rate = np.average(SAMPLE["ill"], weights=SAMPLE["weight"])
    assert model.card.outcome_mean == pytest.approx(rate) and model.card.rows == len(SAMPLE)
    assert model.card.development.evaluation.metrics["observed_rate"].value == pytest.approx(rate)
    summary, empty = model.cohort_summary, model.layout.blank()
    frail = summary.classes.chances(model.encoder, empty)[1][0, 1]
    assert SAMPLE["frail"].mean() > 0.65 and frail == pytest.approx(
        np.average(SAMPLE["frail"], weights=SAMPLE["weight"]), abs=0.015
    )


def test_a_numeric_outcomes_interval_covers_the_population():
    def with_score(table):
        noise = np.random.default_rng(len(table)).normal(size=len(table))
        return table.assign(score=table["marker"] + noise * (1 + 3 * table["ill"]))

    schema = schema_for(SAMPLE, Outcome(column="score", kind="numeric"))
    ensemble, new = ensemble_of(with_score(SAMPLE), schema, model="ridge"), with_score(NEW)
    inside = np.abs(ensemble.predict(ANSWERS) - new["score"]) <= ensemble.margins(ANSWERS)
    assert inside.mean() == pytest.approx(0.9, abs=0.025)


def test_recalibration_allows_for_drop_out_that_the_score_does_not_show():
    """The model learned that frailty is harmless, and here the frail are both ill and gone."""
    first = population(1_500, seed=1)
    first["frail"] = np.random.default_rng(0).permutation(first["frail"])
    model = clinrisk.train(first, schema=schema_for(first), model="cox", notify=ignore)
    new = validation(
        model, censored(population(8_000), frail_leave=8), coding=FileCoding(time_unit="years")
    ).recalibrated("others")
    assert new.ensemble.predict(ANSWERS).mean() == pytest.approx(NEW["risk"].mean(), abs=0.02)
    assert any("depend on the answers" in warning for warning in new.card.warnings)


def test_each_row_is_drawn_within_one_of_its_due():
    weights = np.random.default_rng(0).lognormal(size=500)
    drawn = draw_by_weight(weights, 2_000, torch.Generator().manual_seed(0)).numpy()
    assert np.abs(np.bincount(drawn, minlength=500) - 2_000 * weights / weights.sum()).max() < 1
