import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from clinrisk.models.calibration import Calibration, CalibrationSample, ScoreDistortion
from clinrisk.outcomes.binary import Binary


@pytest.mark.parametrize(("alpha", "gamma"), [(0.5, 0), (0.9, 0), (0.5, 2), (0.9, 2), (0.3, 0.5)])
@pytest.mark.parametrize("risk", [0.005, 0.088, 0.5, 0.9])
def test_undoing_the_focal_optimum_gives_the_true_risk(alpha, gamma, risk):
    def expected_loss(score):
        q = expit(score)
        event = alpha * risk * (1 - q) ** gamma * np.log(q)
        return -event - (1 - alpha) * (1 - risk) * q**gamma * np.log(1 - q)

    best = minimize_scalar(expected_loss, bounds=(-9, 9), options={"xatol": 1e-9}).x
    undone = ScoreDistortion(alpha=alpha, gamma=gamma).undo(np.array([best]))
    assert expit(undone[0]) == pytest.approx(risk, rel=1e-4)


def test_a_slope_that_depends_on_the_share_answered_is_recovered():
    rng = np.random.default_rng(0)
    scores, answered = rng.normal(size=100_000), rng.uniform(0.1, 1, 100_000)
    truth = logit(0.2) - 0.5 * answered + (2 - answered) * scores
    outcome = (rng.random(100_000) < expit(truth)).astype(float)
    start = Calibration(base=logit(0.2), empty=0, weights=(1,))
    points = CalibrationSample(scores, answered, outcome, np.ones(100_000))
    fitted = start.fitted(lambda trial: points.loss_and_derivatives(trial, Binary(), 1), 1)
    assert np.abs(fitted.apply(scores, answered) - truth).mean() < 0.04
