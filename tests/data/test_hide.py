import numpy as np
import pytest

from clinrisk.data.hide import hidden_copy
from tests.planted import ACHE, BMI, HEIGHT, ITCH, LAYOUT, WEIGHT, answers_of, planted_table


def test_hiding_follows_the_rate_and_the_questionnaires_structure():
    answers = answers_of(planted_table(20_000, seed=0))
    shown = hidden_copy(LAYOUT, answers, seed=0, rate=0.3)
    hidden = np.isnan(shown)
    np.testing.assert_array_equal(shown[~hidden], answers[~hidden])
    np.testing.assert_allclose(hidden[:, :BMI].mean(axis=0), 0.3, atol=0.015)
    np.testing.assert_array_equal(hidden[:, BMI], hidden[:, HEIGHT] | hidden[:, WEIGHT])
    whole_group = hidden[:, ITCH : ACHE + 1].all(axis=1).mean()
    assert whole_group == pytest.approx((0.3 + 0.3**3) / 2, abs=0.01)
