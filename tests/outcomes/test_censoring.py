"""The statistics of censored outcomes, against other libraries and the jackknife."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn import metrics
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.nonparametric import (
    CensoringDistributionEstimator,
    cumulative_incidence_competing_risks,
)
from sksurv.util import Surv

from clinrisk.outcomes.binary import Binary
from clinrisk.outcomes.censoring import AtHorizon, cumulative_incidence, timed_outcome
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.schema import Outcome

HORIZON = 3.0
TYPE = TimeToEvent(Outcome(kind="time-to-event", follow_up="t", follow_up_needed=HORIZON))


def sample(rows, *, competing=True, decimals=9, seed=0):
    rng = np.random.default_rng(seed)
    rate = 0.15 * np.exp(rng.normal(size=rows))
    waits = rng.exponential([np.full(rows, 4), 1 / rate, np.full(rows, 8 if competing else 1e9)])
    outcome = timed_outcome(waits.min(axis=0).round(decimals), waits.argmin(axis=0))
    return outcome, -np.expm1(-2 * rate * rng.lognormal(0, 0.4, rows))


def values(outcome, risk):
    return {name: s.value for name, s in TYPE.statistics(outcome, risk, 0.3, None).items()}


def as_surv(outcome):
    return Surv.from_arrays(outcome["cause"] > 0, outcome["time"])


@pytest.mark.parametrize("decimals", [9, 0])
def test_incidence_and_its_variance_match_scikit_survival(decimals):
    outcome, _ = sample(300, decimals=decimals)
    times, curves, bounds = cumulative_incidence_competing_risks(
        outcome["cause"].astype(int), outcome["time"], conf_type="log-log", var_type="Dinse"
    )
    np.testing.assert_allclose(cumulative_incidence(outcome, times), curves[1:], atol=1e-12)
    found, at = AtHorizon(outcome, HORIZON).incidence().estimate(), (times <= HORIZON).sum() - 1
    assert found.value == pytest.approx(curves[1, at]) == TYPE.mean(outcome)
    np.testing.assert_allclose([found.low, found.high], bounds[1, :, at], atol=3e-3)


def test_auroc_and_brier_score_match_scikit_survival():
    outcome, risk = sample(1_500, competing=False)
    found, surv = values(outcome, risk), as_surv(outcome)
    followed = surv["time"] < surv["time"].max()
    auroc = cumulative_dynamic_auc(surv, surv[followed], risk[followed], [HORIZON])[0][0]
    assert found["auroc"] == pytest.approx(auroc, abs=1e-3)
    assert found["brier"] == pytest.approx(brier_score(surv, surv, 1 - risk, [HORIZON])[1][0])


def test_with_competing_events_all_match_weighted_fits_of_other_libraries():
    outcome, risk = sample(1_500)
    followed = CensoringDistributionEstimator().fit(as_surv(outcome))
    known = (outcome["cause"] > 0) | (outcome["time"] >= HORIZON)
    weights = 1 / followed.predict_proba(outcome["time"][known].clip(max=HORIZON))
    y, p = ((outcome["cause"] == 1) & (outcome["time"] <= HORIZON))[known], risk[known]

    def glm(design, offset=None):
        fit = sm.GLM(y * 1.0, design, sm.families.Binomial(), offset, var_weights=weights).fit()
        return fit.params[-1]

    expected = {
        "auroc": metrics.roc_auc_score(y, p, sample_weight=weights),
        "average_precision": metrics.average_precision_score(y, p, sample_weight=weights),
        "brier": metrics.brier_score_loss(y, p, sample_weight=weights),
        "log_loss": metrics.log_loss(y, p, sample_weight=weights),
        "calibration_intercept": glm(np.ones(len(y)), logit(p)),
        "calibration_slope": glm(sm.add_constant(logit(p))),
    }
    found = values(outcome, risk)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_net_benefit_matches_dcurves():
    outcome, risk = sample(1_500, competing=False)
    data = pd.DataFrame({"y": outcome["cause"], "t": outcome["time"], "risk": risk})
    curve = dca(data, "y", ["risk"], [0.3], time=HORIZON, time_to_outcome_col="t")
    expected = curve.set_index("model")["net_benefit"]["risk"]
    assert values(outcome, risk)["net_benefit"] == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [9, 0])
def test_each_rows_influence_is_the_jackknifes(decimals):
    outcome, risk = sample(400, decimals=decimals)
    found = TYPE.statistics(outcome, risk, 0.3, None)
    without = pd.DataFrame(values(np.delete(outcome, n), np.delete(risk, n)) for n in range(400))
    for name, statistic in found.items():
        jackknife = (statistic.value - without[name]).to_numpy()
        error = np.linalg.norm(statistic.influence - jackknife)
        assert error < 0.08 * np.linalg.norm(jackknife), name


def test_without_censoring_it_is_a_yes_no_outcome():
    outcome, risk = sample(500)
    outcome["cause"][outcome["cause"] == 0] = 2
    plain = Binary().statistics(TYPE.classes(outcome), risk, 0.3, None)
    for name, statistic in plain.items():
        timed = TYPE.statistics(outcome, risk, 0.3, None)[name]
        np.testing.assert_allclose(timed.influence, statistic.influence, atol=1e-8)


def test_follow_up_that_ends_before_the_horizon_gives_no_figure():
    outcome = timed_outcome([0.5, 1, 1.5, 2], [1, 0, 1, 0])
    assert list(values(outcome, np.linspace(0.1, 0.9, 4))) == ["mean_risk"]
    assert "unmeasured" in TYPE.evaluation(outcome, {}).notes[0]


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), min_size=1, max_size=30))
def test_the_observed_curves_rise_and_sum_to_at_most_1(rows):
    curves = cumulative_incidence(timed_outcome(*np.transpose(rows)), np.arange(8.0))
    assert (np.diff(curves) >= 0).all() and curves.sum(axis=0).max() <= 1 + 1e-12
