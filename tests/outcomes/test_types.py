import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from clinrisk.assessment.wording import WORDINGS
from clinrisk.outcomes import OUTCOME_TYPES
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.score import Score
from clinrisk.report.figures.gauge import DIALS
from clinrisk.training.objectives import OBJECTIVES
from clinrisk.ui.clinic.gauges import GAUGES

LINEAR = np.linspace(-4, 4, 30)
CASES = [
    (Binary(), np.arange(30.0) % 2, lambda linear, y: stats.bernoulli.logpmf(y, expit(linear))),
    (Score(), np.cos(LINEAR), lambda linear, y: stats.norm.logpdf(y, linear)),
]


@pytest.mark.parametrize(("outcome_type", "outcome", "log_density"), CASES)
def test_the_likelihood_and_its_derivatives_match_scipys(outcome_type, outcome, log_density):
    below, at, above = (-log_density(LINEAR + step, outcome) for step in (-1e-4, 0, 1e-4))
    assert np.ptp(outcome_type.negative_log_likelihood(LINEAR, outcome) - at) < 1e-9
    gradient, curvature = outcome_type.derivatives(LINEAR, outcome)
    np.testing.assert_allclose(gradient, (above - below) / 2e-4, atol=1e-6)
    np.testing.assert_allclose(curvature, (above - 2 * at + below) / 1e-8, atol=1e-4)
    np.testing.assert_allclose(outcome_type.link(outcome_type.inverse_link(LINEAR)), LINEAR)


def test_wilsons_interval_matches_scipys():
    found = Binary().mean_interval(80, 0.15, 0.15 * 0.85)
    expected = stats.binomtest(12, 80).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("table", [OBJECTIVES, WORDINGS, DIALS, GAUGES])
def test_each_type_has_a_loss_its_wording_and_a_gauge(table):
    assert set(table) == {*OUTCOME_TYPES.values(), CaseControl}
