import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from torch.nn.utils import parameters_to_vector

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.data.cohort import read_cohort
from clinrisk.data.encode import Encoder
from clinrisk.federated.journal import Journal
from clinrisk.federated.private_site import PrivateSite
from clinrisk.models.calibration import CalibrationSample, ScoreDistortion
from clinrisk.models.networks.network import build_network
from clinrisk.spec.settings import Budget, Settings
from clinrisk.training.neural import dp_sgd as private
from clinrisk.training.neural.loop import take_steps
from clinrisk.training.neural.losses import focal_loss
from clinrisk.training.trainer import Trainer
from tests.planted import (
    LAYOUT,
    SCHEMA,
    SCORE_SCHEMA,
    answers_of,
    events_of,
    gappy_table,
    planted_table,
    scored_table,
    true_risk,
)

pytestmark = pytest.mark.usefixtures("seeded_noise")
TABLE = gappy_table(12, 0)
ANSWERS, EVENTS = torch.tensor(answers_of(TABLE)), torch.tensor(events_of(TABLE)).float()


def loss(scores, outcome):
    return focal_loss(scores, outcome, ScoreDistortion(alpha=0.5, gamma=2))


def network_of(**settings):
    return build_network(
        LAYOUT, Encoder.fitted(LAYOUT, LAYOUT.blank(0), 4), Settings(width=8, **settings)
    )


def one_step(network, batch, noise, size):
    """The gradient that a private step follows."""
    before = parameters_to_vector(network.parameters()).detach()
    with private.made_private(
        network, torch.optim.SGD(network.parameters()), noise, size
    ) as optimizer:
        list(take_steps(network, [batch], optimizer, private.summed(loss), [1.0]))
    return before - parameters_to_vector(network.parameters()).detach()


def own_gradients(network):
    rows = [
        torch.autograd.grad(
            loss(network(ANSWERS[[row]]), EVENTS[[row]]), list(network.parameters())
        )
        for row in range(len(EVENTS))
    ]
    return torch.stack([torch.cat([part.flatten() for part in row]) for row in rows])


@pytest.mark.parametrize(
    "settings",
    [
        {"layers": 2},
        {"model": "nonnegative"},
        {"model": "mlp"},
        {"model": "logistic"},
    ],
    ids=str,
)
def test_per_row_gradients_equal_those_of_one_row_at_a_time(settings):
    network = network_of(**settings)
    expected = own_gradients(network)
    with private.made_private(network, torch.optim.SGD(network.parameters()), 0, 12):
        private.summed(loss)(network(ANSWERS), EVENTS).backward()
        found = torch.cat([p.grad_sample.flatten(1) for p in network.parameters()], dim=1)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)


def test_each_row_is_clipped(monkeypatch):
    network = network_of()
    rows = own_gradients(network)
    limit = float(rows.norm(dim=1).median())
    monkeypatch.setattr(private, "CLIPPED_NORM", limit)
    clipped = rows * (limit / rows.norm(dim=1, keepdim=True)).clamp(max=1)
    torch.testing.assert_close(
        one_step(network, (ANSWERS, EVENTS), 0, 20), clipped.sum(0) / 20, atol=1e-5, rtol=1e-3
    )


def test_a_row_whose_gradient_overflows_moves_the_sum_no_further_than_any_other():
    outcome = EVENTS.clone()
    outcome[0] = np.inf
    with_row, without = (
        one_step(network_of(), (ANSWERS[first:], outcome[first:]), 0, 1) for first in (0, 1)
    )
    assert (with_row - without).norm() <= private.CLIPPED_NORM + 1e-5


def test_each_row_joins_each_batch_independently_at_the_accounted_rate():
    count, rate, steps = 200, 0.1, 1_000
    rows = replace(read_cohort(LAYOUT, planted_table(count, 0)).rows, outcome=np.arange(count))
    batches = private.poisson_batches(LAYOUT, rows, Settings(), rate, steps, "cpu")
    taken = np.array([np.bincount(numbers.long(), minlength=count) for _, numbers in batches])
    assert taken.shape == (steps, count) and taken.max() == 1
    assert taken.mean() == pytest.approx(rate, rel=0.03)
    # Batches of one size, or a pass through shuffled rows, would have less than binomial variance.
    assert taken.sum(axis=1).var() == pytest.approx(count * rate * (1 - rate), rel=0.2)
    assert taken.sum(axis=0).var() == pytest.approx(steps * rate * (1 - rate), rel=0.3)


def test_an_empty_batch_gets_the_full_noise():
    empty = torch.tensor(LAYOUT.blank()), torch.tensor([np.nan])
    assert not one_step(network_of(), empty, 0, 10).any()
    assert float(one_step(network_of(), empty, 3, 10).std()) == pytest.approx(0.3, rel=0.1)


def test_the_accountant_gives_the_reference_value():
    assert private.epsilon_spent([(1.5, 0.04, 2_250)], 1e-5) == pytest.approx(7.329, abs=0.02)
    noise = private.noise_for(Budget(epsilon=0.1), 0.01, 500)
    assert 0.099 < private.epsilon_spent([(noise, 0.01, 500)], 1e-6) <= 0.1


@pytest.mark.slow
def test_a_private_model_learns_and_its_file_holds_nothing_uncovered(run, tmp_path):
    planted_table(20_000, 0).to_csv(tmp_path / "d.csv", index=False)
    SCHEMA.save(tmp_path / "s.toml")
    flags = [
        "--schema",
        tmp_path / "s.toml",
        "--dp-epsilon",
        2,
        "--epochs",
        3,
        "--out",
        tmp_path / "m",
    ]
    assert run("train", tmp_path / "d.csv", *flags)[0] == 0
    model, new = clinrisk.load(tmp_path / "m"), planted_table(2_000, 1)
    assert np.abs(model.predict(new)["risk"] - true_risk(new)).mean() < 0.04
    card = model.card
    assert 1.9 < card.privacy[0].figures["epsilon"] <= 2
    assert not any(
        [
            card.data_checksum,
            card.blanks,
            card.warnings,
            card.development.subgroups,
            card.development.baselines,
        ]
    )
    assert not model.cohort_summary.has_cohort and not model.settings.early_stopping
    assert run("card", tmp_path / "m", "--out", tmp_path / "c.html")[0] == 0


def test_the_noised_cells_for_calibration_keep_the_few_patients_at_high_risk():
    rng, rows = np.random.default_rng(0), 1_200
    everyone = read_cohort(LAYOUT, planted_table(8_000, 0)).rows
    site = PrivateSite(LAYOUT, everyone, Budget(epsilon=1), Journal(), Trainer())
    scores = rng.normal(-3, 1.3, rows)
    points = CalibrationSample(scores, np.ones(rows), expit(scores), np.ones(rows))
    state = SimpleNamespace(span=(-8, 2))
    cells = [site._cells(state, points, np.array([0, 1])) for _ in range(200)]
    risks = [np.average(outcomes, weights=weights) for _, _, outcomes, weights in cells]
    assert np.mean(risks) == pytest.approx(points.outcome.mean(), abs=0.004)


@pytest.mark.slow
@pytest.mark.parametrize("limits", [(400, 850), (0, 22_500)], ids=["close", "too wide"])
def test_a_private_score_keeps_its_interval(limits):
    schema = SCORE_SCHEMA.changed(
        outcome=SCORE_SCHEMA.outcome.changed(min=limits[0], max=limits[1])
    )
    model = clinrisk.train(scored_table(20_000, 0), schema=schema, model="ridge", dp_epsilon=3)
    report = model.evaluate(scored_table(3_000, 1))
    assert report["mae"] < 18 and 0.85 < report["coverage"] < 0.96
    assert model.card.development.evaluation.metrics["mae"].value == pytest.approx(
        report["mae"], abs=2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive_share": 0.1}, "class-ratio sampler.*accountant"),
        ({"preset": "paper"}, "class-ratio sampler"),
        ({"group": "id"}, "several rows"),
        ({"model": "forest"}, "gradient steps"),
        ({"dp_delta": 0.01}, "whole rows"),
    ],
)
def test_what_would_void_the_guarantee_is_refused(options, message):
    table = planted_table(400, 0).assign(id=np.arange(400) // 2)
    with pytest.raises(ClinriskError, match=message):
        clinrisk.train(table, schema=SCHEMA, dp_epsilon=1, **options)


@pytest.mark.slow
def test_the_audit_finds_overfitting_and_dp_sgd_removes_it(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1_600, 30)).round(2)).add_prefix("x")
    table["y"] = (table["x0"] + rng.logistic(size=1_600) > 0).astype(int)
    table[:800].to_csv("in.csv", index=False)
    table[800:].to_csv("out.csv", index=False)
    recipe = {"model": "mlp", "members": 1, "epochs": 30, "dropout": 0, "hidden_share": 0}
    recipe |= {"learning_rate": 0.01, "early_stopping": False, "public_schema": True}
    found = []
    for epsilon in (None, 1):
        clinrisk.train("in.csv", "y", dp_epsilon=epsilon, notify=ignore, **recipe).save("m")
        found.append(
            json.loads(run("audit", "m", "--members", "in.csv", "--others", "out.csv", "--json")[1])
        )
    assert found[0]["intervals"]["attack_auroc"][0] > 0.6
    assert found[1]["attack_auroc"] == pytest.approx(0.5, abs=0.04)
    assert found[1]["hit_rate"] < 0.03


@pytest.mark.slow
def test_a_range_fifty_times_too_wide_costs_little_and_an_extreme_answer_is_still_flagged():
    table, new, aurocs = planted_table(8_000, 0), planted_table(4_000, 1), []
    table["days"], new["days"] = np.resize([0, 0, 0, 5, 30], 8_000), 0
    days = {"name": "days", "kind": "number", "min": 0, "max": 365, "integer": True}
    for oldest in (120, 6_000):
        questions = [SCHEMA.question("age").changed(max=oldest), SCHEMA.question("smoker"), days]
        options = {"model": "logistic", "spend_again": True, "notify": ignore}
        schema = SCHEMA.changed(questions=questions)
        model = clinrisk.train(table, schema=schema, dp_epsilon=1, **options)
        aurocs.append(model.evaluate(new, notify=ignore)["auroc"])
    assert aurocs[1] > aurocs[0] - 0.01 > 0.7
    patients = pd.DataFrame({"age": [55, 150], "smoker": "Never", "days": 0})
    flags = model.predict(patients, notify=ignore)["flags"]
    assert ["beyond" in text for text in flags] == [False, True]
