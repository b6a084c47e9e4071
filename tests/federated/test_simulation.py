import json
from functools import cache

import numpy as np
import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.base.progress import silent
from clinrisk.data.cohort import read_cohort
from clinrisk.federated.distribution import Distribution, pseudo_rows
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.schemes import concurrent
from clinrisk.federated.simulation import local_coordinator, simulate
from clinrisk.federated.site import checked_cohort
from clinrisk.federated.state import unpacked
from clinrisk.training.trainer import Trainer
from tests.planted import (
    LAYOUT,
    SCHEMA,
    SCORE_SCHEMA,
    answers_of,
    planted_table,
    scored_table,
    true_risk,
)
from tests.training.fitting import ensemble_of

pytestmark = pytest.mark.slow

POOLED, FRESH = planted_table(9_000, 0), planted_table(3_000, 1)


def rows_of(count, seed):
    return read_cohort(LAYOUT, planted_table(count, seed)).rows


def coordinator_of(sizes, **choices):
    sites = {f"site {n}": rows_of(size, n) for n, size in enumerate(sizes)}
    return local_coordinator(
        LAYOUT, sites, FederationPlan(rounds=1, choices={"members": 1, **choices}), Trainer("cpu")
    )


def error_of(ensemble):
    return np.abs(ensemble.predict(answers_of(FRESH)) - true_risk(FRESH)).mean()


def test_the_scales_in_a_journals_keys_are_those_of_release_bcad709():
    age = coordinator_of([300, 470], model="logistic").encoder.scales[1]
    assert age.knots == (21.0, 31.7, 39.5, 47.0, 55.8, 64.7, 73.4, 81.0, 88.6)
    assert [age.mean, age.spread] == pytest.approx([55.56233762270445, 20.022714561469023], 1e-12)


@cache
def pooled_error(kind):
    return error_of(ensemble_of(POOLED, SCHEMA, model=kind, members=1))


@pytest.mark.parametrize("mode", ["concurrent", "incremental"])
@pytest.mark.parametrize("kind", ["attentive", "nonnegative", "mlp", "logistic"])
def test_sites_that_differ_learn_the_true_risk_together(kind, mode):
    table = POOLED.copy()
    table["site"] = np.digitize(
        table["age"] + np.random.default_rng(0).normal(0, 20, 9_000), [40, 65]
    )
    plan = FederationPlan(
        mode=mode, rounds=12 if kind == "nonnegative" else 5, choices={"model": kind}
    )
    model = simulate(Trainer("cpu"), table, SCHEMA, plan, "site")
    assert error_of(model.ensemble) < pooled_error(kind) + 0.02
    assert model.card.development.evaluation.metrics["auroc"].value == pytest.approx(
        model.evaluate(FRESH)["auroc"], abs=0.035
    )
    assert len(model.card.development.subgroups["site"]) == 3
    if kind == "nonnegative":
        network = model.ensemble.members[0]
        assert (
            min(layer.weight.min() for layer in (network.first, network.second, network.head)) >= 0
        )
        assert max(layer.bias.max() for layer in (network.first, network.second)) <= 0


def test_a_score_and_its_interval():
    plan = FederationPlan(rounds=8, choices={"model": "mlp"})
    model = simulate(Trainer(), scored_table(6_000, 0), SCORE_SCHEMA, plan, 3)
    report = model.evaluate(scored_table(3_000, 1))
    assert report["mae"] < 17.5 and 0.85 < report["coverage"] < 0.95
    for name in ("mae", "dummy_mae", "coverage"):
        assert model.card.development.evaluation.metrics[name].value == pytest.approx(
            report[name], rel=0.08
        )


def test_the_average_is_weighted_by_rows():
    coordinator = coordinator_of([100, 300], model="logistic")
    state = coordinator.train(None, silent)
    small, large = (
        unpacked(own[0])
        for own in coordinator.sites.ask("train", state=state.sent(), round=0).values()
    )
    merged = concurrent(coordinator.sites, coordinator.sizes, state, 0)
    np.testing.assert_allclose(unpacked(merged.weights[0]), (small + 3 * large) / 4, atol=1e-6)


def test_no_small_count_and_no_single_value_leaves_a_site():
    rows = rows_of(205, 0)
    rows.answers[3:, 2], rows.answers[:3, 2] = 0, 1
    rows.answers[0, 1] = 119
    summary = local_coordinator(LAYOUT, {"a": rows}, FederationPlan(), Trainer("cpu")).sites.ask(
        "summarize"
    )["a"]
    assert min(count for own in summary["items"] for _, count in own["groups"]) >= 10
    assert pseudo_rows([summary["items"][1]]).max() < 95
    assert summary["items"][2]["groups"] == ((0, 200),)
    assert not Distribution.grouped(np.arange(9.0)).groups


def test_noised_counts_have_the_stated_noise_and_invent_no_rows():
    rng, values = np.random.default_rng(0), np.zeros(1_000)
    totals = [
        len(pseudo_rows([Distribution.noised(values, np.arange(16.0), 5, rng)])) for _ in range(300)
    ]
    assert np.mean(totals) == pytest.approx(1_000, abs=4)
    assert np.std(totals) == pytest.approx(20, rel=0.15)


def test_a_site_checks_its_file_against_the_schema():
    table = planted_table(100, 0).drop(columns="age").assign(smoker=1)
    with pytest.raises(ClinriskError, match=r"site 'north'.*no column for 'age'.*smoker: '1'"):
        checked_cohort(LAYOUT, table, "north", ignore)


def test_the_study_sets_each_scheme_beside_pooling_and_the_dummy(run, tmp_path):
    planted_table(1_200, 0).to_csv(tmp_path / "d.csv", index=False)
    flags = ["--target", "ill", "--model", "logistic", "--parts", 2, "--folds", 2, "--json"]
    results = json.loads(run("study", "federation", tmp_path / "d.csv", *flags)[1])["results"]
    auroc = {row["training"]: row["auroc"] for row in results[:-1]}
    assert list(auroc) == [
        "concurrent, 2 sites",
        "incremental, 2 sites",
        "pooled",
        "part 1 alone",
        "part 2 alone",
    ]
    assert auroc["concurrent, 2 sites"] == pytest.approx(auroc["pooled"], abs=0.015)
    assert results[-1]["auroc at part 2"] == pytest.approx(0.5, abs=0.03)


def test_the_four_hospitals(run, real_data, tmp_path):
    files = sorted((real_data / "uci_heart_sites").glob("*.csv"))
    flags = ["--target", "disease", "--missing", "chol=0", "--model", "logistic", "--rounds", 8]
    assert run("federate", *files, *flags, "--out", tmp_path / "m")[0] == 0
    model = clinrisk.load(tmp_path / "m")
    assert (
        model.card.rows == 920 and model.card.development.evaluation.metrics["auroc"].value > 0.85
    )
    assert "site" not in [question.name for question in model.schema.questions]
