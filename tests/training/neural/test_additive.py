import numpy as np
import pytest
import torch
from scipy.special import expit

from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.networks.network import build_network
from clinrisk.outcomes.binary import Binary
from clinrisk.spec.schema import Choice, Number
from clinrisk.spec.settings import Settings
from clinrisk.training.neural.additive import fit_additive
from tests.planted import ACHE, AGE, BLEED, LAYOUT, SCHEMA, answers_of, events_of, planted_table


def additive_of(encoder, answers, outcome):
    return fit_additive(encoder, Rows(answers, outcome, np.arange(len(outcome)), Binary()))


@pytest.fixture(scope="module")
def fitted():
    table = planted_table(30_000, seed=0)
    answers = answers_of(table)
    encoder = Encoder.fitted(LAYOUT, answers, 8)
    return encoder, answers, additive_of(encoder, answers, events_of(table))


def test_planted_effects_are_recovered(fitted):
    encoder, _, additive = fitted
    assert np.diff(additive.values[BLEED]) == pytest.approx(1.4, abs=0.1)
    assert np.diff(additive.values[ACHE]) == pytest.approx(0, abs=0.06)
    slope = np.polyfit(encoder.scales[AGE].knots, additive.values[AGE], 1)[0]
    assert slope == pytest.approx(0.05, abs=0.004)


def test_the_network_starts_as_exactly_that_model(fitted):
    encoder, answers, additive = fitted
    network = build_network(LAYOUT, encoder, Settings(width=16))
    network.start_from(additive.intercept, additive.values)
    expected = additive.intercept + sum(
        np.interp(column, scale.knots or range(len(own)), own)
        for column, scale, own in zip(answers[:50].T, encoder.scales, additive.values, strict=True)
    )
    np.testing.assert_allclose(network(torch.tensor(answers[:50])).detach(), expected, atol=1e-4)


def test_rare_levels_are_shrunk_by_how_much_their_question_matters():
    rng, levels = np.random.default_rng(0), [f"level {n}" for n in range(200)]
    layout = Layout(SCHEMA.changed(questions=[Choice(name=n, levels=levels) for n in "ab"]))
    answers, effects = rng.integers(0, 200, (6_000, 2)), rng.normal(0, 1, 200)
    outcome = (rng.random(6_000) < expit(effects[answers[:, 0]])).astype(float)
    answers = answers.astype(np.float32)
    encoder = Encoder.fitted(layout, answers, 8)
    telling, useless = additive_of(encoder, answers, outcome).values
    assert np.corrcoef(telling, effects)[0, 1] > 0.85
    assert useless.std() < 0.1


def test_a_skewed_number_with_wild_outliers_gets_its_true_curve():
    rng = np.random.default_rng(0)
    layout = Layout(SCHEMA.changed(questions=[Number(name="dose")]))
    hidden = rng.normal(size=20_000)
    answers = np.exp(2 * hidden)[:, None].astype(np.float32)
    outcome = (rng.random(20_000) < expit(hidden - 1)).astype(float)
    additive = additive_of(Encoder.fitted(layout, answers, 48), answers, outcome)
    assert np.abs(additive.predict(answers) - (hidden - 1)).mean() < 0.05
