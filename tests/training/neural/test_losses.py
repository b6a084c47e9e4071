import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from clinrisk.data.cohort import Rows
from clinrisk.models.calibration import ScoreDistortion
from clinrisk.outcomes.binary import Binary
from clinrisk.spec.settings import Settings
from clinrisk.training.neural.losses import focal_loss
from clinrisk.training.objectives import choose_distortion, loss_for

SCORES = torch.linspace(-6, 6, 40, dtype=torch.float64)
OUTCOME = (torch.arange(40) % 4 == 0).double()


@given(st.floats(0.01, 0.99))
def test_focal_loss_at_gamma_0_is_weighted_cross_entropy(alpha):
    weights = 2 * (alpha * OUTCOME + (1 - alpha) * (1 - OUTCOME))
    torch.testing.assert_close(
        focal_loss(SCORES, OUTCOME, ScoreDistortion(alpha=alpha, gamma=0)),
        cross_entropy(SCORES, OUTCOME, weights),
    )


def test_focal_loss_matches_its_formula():
    right = torch.where(OUTCOME == 1, SCORES.sigmoid(), 1 - SCORES.sigmoid())
    expected = -((0.1 + 0.8 * OUTCOME) * (1 - right) ** 2 * right.log()).mean()
    torch.testing.assert_close(
        focal_loss(SCORES, OUTCOME, ScoreDistortion(alpha=0.9, gamma=2)), 2 * expected
    )


def test_the_positive_weight_is_torchs():
    settings = Settings(loss="weighted", positive_weight=9)
    loss = loss_for(
        Binary(), choose_distortion(settings, Rows.of_outcomes(np.arange(2.0), Binary()))
    )
    expected = cross_entropy(SCORES, OUTCOME, pos_weight=torch.tensor(9.0))
    assert float(loss(SCORES, OUTCOME)) == pytest.approx(float(expected) * 2 / 10)


def test_gradients_stay_finite_at_extreme_scores():
    scores = torch.tensor([-200.0, 200.0, -200.0, 200.0], requires_grad=True)
    focal_loss(
        scores, torch.tensor([0.0, 0.0, 1.0, 1.0]), ScoreDistortion(alpha=0.5, gamma=0.5)
    ).backward()
    assert scores.grad.isfinite().all()
