"""Each reply of a private site is noised, and all of them together keep to its budget."""

import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from opacus.accountants import PRVAccountant
from scipy.stats import norm

from clinrisk import ClinriskError
from clinrisk.base.progress import silent
from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.federated import site as plain
from clinrisk.federated.coordinator import Coordinator
from clinrisk.federated.journal import Journal
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.private_site import CALIBRATE, CALLS, FIT, TEST, PrivateSite
from clinrisk.federated.state import State
from clinrisk.spec.settings import Budget
from clinrisk.training.neural import dp_sgd
from clinrisk.training.trainer import Trainer
from tests.federated.private_requests import (
    BUDGET,
    SCORE,
    ask,
    rows_of,
    site_of,
    state_of,
)
from tests.fixtures import FIXTURES
from tests.planted import AGE, LAYOUT, planted_table

# The parts of the split that each call may read. A new call fails these tests until it is here.
READS = {
    "describe": [],
    "loss": [],
    "summarize": [FIT, CALIBRATE, TEST],
    "train": [FIT],
    "misfit": [CALIBRATE],
    "errors": [CALIBRATE],
    "results": [TEST],
}


def test_a_call_added_to_the_plain_site_is_not_answered(monkeypatch):
    monkeypatch.setitem(plain.CALLS, "mean", "mean")
    monkeypatch.setattr(plain.Site, "mean", lambda site: site.rows.outcome.mean(), raising=False)
    rows = rows_of()
    assert plain.Site(SCORE, rows, Trainer("cpu")).answer("mean", {}) == rows.outcome.mean()
    with pytest.raises(ClinriskError, match="doesn't answer 'mean'"):
        site_of(rows).answer("mean", {})


@pytest.mark.parametrize("call", CALLS)
def test_a_call_reads_only_the_parts_that_pay_for_it(call):
    rows, others = rows_of(), rows_of(seed=1)
    usual, read = ask(site_of(rows), call, state_of()), []
    for part in (FIT, CALIBRATE, TEST):
        swapped = site_of(rows).parts == part
        answers = np.where(swapped[:, None], others.answers, rows.answers)
        outcome = np.where(swapped, others.outcome, rows.outcome)
        if ask(site_of(replace(rows, answers=answers, outcome=outcome)), call, state_of()) != usual:
            read.append(part)
    assert read == READS[call]


@pytest.mark.parametrize("call", [call for call in CALLS if READS.get(call, True)])
def test_a_call_that_reads_rows_has_fresh_noise_in_a_new_run_and_the_same_within_one(
    call, tmp_path
):
    def reply(folder, seed):
        site = site_of(rows_of(), ledger=Journal(tmp_path / folder))
        return ask(site, call, state_of(), seed)

    assert reply("first", 0) == reply("first", 1) != reply("second", 1)


class Noise:
    """Stands in for Gaussian noise, and records what it is added to, in units of its deviation."""

    __array_ufunc__ = None

    def __init__(self, deviation, releases):
        self.deviation, self.releases = deviation, releases

    def __radd__(self, exact):
        self.releases.append(np.ravel(exact) / self.deviation)
        return exact


def releases_of(site, calls, state):
    releases = []
    generator = Mock(normal=lambda mean, deviation, size: Noise(deviation, releases))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dp_sgd, "secret_generator", lambda: generator)
        for call in calls:
            ask(site, call, state)
    return np.concatenate(releases)


def gaussian_mechanism(first, second):
    """The one release that tells these two apart as well as all of theirs do together."""
    return 1 / np.linalg.norm(first - second), 1.0, 1


def summary_mechanism(layout):
    rows = rows_of(layout)
    without = site_of(rows, layout)
    without.rows = rows.take(np.arange(1, len(rows)))
    sites = site_of(rows, layout), without
    return gaussian_mechanism(*(releases_of(s, ["summarize"], state_of(layout)) for s in sites))


@pytest.mark.parametrize("layout", [LAYOUT, SCORE], ids=["risk", "score"])
@pytest.mark.parametrize("part", [CALIBRATE, TEST], ids=["calibrate", "test"])
def test_the_noise_that_is_drawn_hides_the_most_extreme_held_out_patient(layout, part):
    calls = [call for call in CALLS if READS[call] == [part]]
    if not layout.outcome_type.has_interval:
        calls = [call for call in calls if call != "errors"]
    # Every score lies beyond the last bin, and every prediction at the outcome's upper limit.
    state = state_of(layout) | {"span": [-2e4, -1e4]}
    state["calibration"] |= {"base": 1e4, "weights": [1e3] * 8}
    rows = rows_of(layout)
    rows.outcome[0] = layout.outcome_type.limits[1]
    sites = site_of(rows, layout), site_of(rows, layout)
    for site, place in zip(sites, (FIT, part), strict=True):
        site.parts[:], site.parts[0] = FIT, place
    held_out = gaussian_mechanism(*(releases_of(site, calls, state) for site in sites))
    spent = dp_sgd.epsilon_spent([summary_mechanism(layout), held_out], BUDGET.delta)
    assert 0.99 * BUDGET.epsilon < spent <= BUDGET.epsilon


def test_the_steps_that_are_taken_spend_the_budget_that_is_reported(monkeypatch):
    spies = {
        name: Mock(wraps=getattr(dp_sgd, name)) for name in ("made_private", "poisson_batches")
    }
    for name, spy in spies.items():
        monkeypatch.setattr(dp_sgd, name, spy)
    site, state = site_of(rows_of()), state_of(batch_size=100) | {"stages": 2}
    # A coordinator may ask for any round, in any order, and more than once.
    refused = 0
    for stage, round in 2 * [(stage, round) for round in (1, 0, 2) for stage in (1, 0)]:
        try:
            site.answer("train", {"state": state | {"stage": stage}, "round": round})
        except ClinriskError:
            refused += 1
        state = state_of(batch_size=2, epochs=9) | {"stages": 2}
    assert refused == 4
    taken = zip(*(spy.call_args_list for spy in spies.values()), strict=True)
    history = [(private.args[2], *batches.args[3:5]) for private, batches in taken]
    spent = dp_sgd.epsilon_spent([summary_mechanism(SCORE), *history], BUDGET.delta)
    assert 0.99 * BUDGET.epsilon < spent <= BUDGET.epsilon
    assert site.spent(State.parse(state, "the test")) == pytest.approx(spent, rel=0.005)


@pytest.mark.filterwarnings("ignore:Optimal order", "ignore::RuntimeWarning")
def test_locating_and_all_that_follows_keep_to_the_budget_by_other_accountants():
    age = SCORE.schema.question("age").changed(max=6_000)
    questions = [age if q.name == "age" else q for q in SCORE.schema.questions]
    layout = Layout(SCORE.schema.changed(questions=questions))
    rows, state = rows_of(layout, count=6_000), state_of(layout, batch_size=500)
    site, without = site_of(rows, layout), site_of(rows, layout)
    without.rows = rows.take(np.arange(1, len(rows)))
    shift = np.subtract(*(releases_of(each, ["summarize"], state) for each in (site, without)))
    assert max(value for value, _ in ask(site, "summarize", state)["items"][AGE]["groups"]) < 150
    summary = np.linalg.norm(shift)
    # Gaussian releases compose to one, whose exact delta is in Balle and Wang (2018), theorem 8.
    for part, count in site.releases.items():
        mu, epsilon = np.hypot(summary, count**0.5 / site._noise(part)), BUDGET.epsilon
        tails = norm.cdf([mu / 2 - epsilon / mu, -mu / 2 - epsilon / mu])
        assert BUDGET.delta / 10 < tails[0] - np.exp(epsilon) * tails[1] <= BUDGET.delta
    # This accountant convolves the privacy loss distributions, and uses no Rényi divergence.
    accountant = PRVAccountant()
    accountant.history = [(1 / summary, 1.0, 1), site._sgd_releases(State.parse(state, "a test"))]
    assert 0.85 < accountant.get_epsilon(BUDGET.delta) <= BUDGET.epsilon


def test_a_site_resumes_only_with_its_budget_and_its_rows_in_their_order(tmp_path):
    rows = rows_of()
    site_of(rows, ledger=Journal(tmp_path))
    for other in (rows_of(seed=1), rows.take(np.arange(len(rows))[::-1]), rows_of(count=601)):
        with pytest.raises(ClinriskError, match="other rows or another order"):
            site_of(other, ledger=Journal(tmp_path))
    with pytest.raises(ClinriskError, match="another budget"):
        PrivateSite(SCORE, rows, Budget(epsilon=2), Journal(tmp_path), Trainer("cpu"))


def test_a_ledger_of_the_first_release_resumes_and_draws_no_new_noise(tmp_path, monkeypatch):
    """The release wrote this ledger, and these risks, in the same run."""
    shutil.copytree(FIXTURES / "ledger-v1", tmp_path / "ledger")
    monkeypatch.delattr(dp_sgd, "secret_generator")
    rows = read_cohort(LAYOUT, planted_table(1_000, 0)).rows
    ledger = Journal(tmp_path / "ledger")
    site = PrivateSite(LAYOUT, rows, Budget(epsilon=4), ledger, Trainer("cpu"))
    plan = FederationPlan(rounds=2, choices={"model": "logistic"})
    model, _ = Coordinator(LAYOUT, plain.LocalSites({"a": site}), plan).predictor(silent)
    recorded = json.loads((FIXTURES / "ledger-v1-risks.json").read_text())
    assert model.predict(planted_table(4, 1))["risk"].tolist() == pytest.approx(recorded, abs=1e-4)
