import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics as reference

from clinrisk.evaluation.metrics import evaluate
from tests.planted import event_rows


def evaluated(outcome, risk):
    return evaluate(event_rows(outcome), risk)


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(-1.5, 1.2, rows)
    # Rounding makes ties.
    risk = expit(0.3 + 1.3 * truth).round(2).clip(0.01, 0.99)
    return (rng.random(rows) < expit(truth)).astype(float), risk


@pytest.mark.parametrize("seed", range(3))
def test_statistics_agree_with_scikit_learn_and_statsmodels(seed):
    outcome, risk = sample(2_000, seed)
    ours = evaluated(outcome, risk).metrics
    binomial = sm.families.Binomial()
    slope = sm.GLM(outcome, sm.add_constant(logit(risk)), binomial).fit(cov_type="HC0")
    intercept = sm.GLM(outcome, np.ones(2_000), binomial, offset=logit(risk)).fit()
    for name, expected in {
        "auroc": reference.roc_auc_score(outcome, risk),
        "average_precision": reference.average_precision_score(outcome, risk),
        "brier": reference.brier_score_loss(outcome, risk),
        "log_loss": reference.log_loss(outcome, risk),
        "calibration_slope": slope.params[1],
        "calibration_intercept": intercept.params[0],
    }.items():
        assert ours[name].value == pytest.approx(expected, abs=1e-6), name
    interval = [ours["calibration_slope"].low, ours["calibration_slope"].high]
    np.testing.assert_allclose(interval, slope.conf_int()[1], atol=1e-4)


def test_intervals_cover_the_truth_95_times_in_100():
    truth = evaluated(*sample(400_000, 999)).metrics
    runs = [evaluated(*sample(1_000, seed)).metrics for seed in range(300)]
    for name, true in truth.items():
        assert 0.91 < np.mean([run[name].low < true.value < run[name].high for run in runs]) < 0.99


def test_repeating_each_patient_does_not_narrow_the_intervals():
    outcome, risk = sample(500, 0)
    once = evaluated(outcome, risk).metrics
    thrice = evaluate(event_rows(outcome).take(np.tile(range(500), 3)), np.tile(risk, 3)).metrics
    for name, estimate in once.items():
        assert thrice[name].low == pytest.approx(estimate.low, abs=1e-6)


def test_risks_that_are_all_alike_have_no_slope():
    evaluation = evaluated(np.tile([0.0, 1.0], 200), np.full(400, 0.3))
    assert "calibration_slope" not in evaluation.metrics
    assert evaluation.metrics["auroc"].value == 0.5
