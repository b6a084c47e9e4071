import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from clinrisk.evaluation.bands import make_bands, pooled, similar_bands
from clinrisk.outcomes.binary import Binary
from tests.planted import event_rows


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    risk = rng.beta(1, 4, rows).round(2).clip(0.01, 0.99)
    return (rng.random(rows) < risk).astype(float), risk


@given(st.integers(150, 3_000), st.integers(0, 100))
def test_bands_hold_every_row_and_no_small_group(rows, seed):
    outcome, risk = sample(rows, seed)
    bands = make_bands(event_rows(outcome), risk)
    places = np.searchsorted([band.start for band in bands[1:]], risk)
    assert np.bincount(places).tolist() == [band.n for band in bands]
    assert min(np.bincount(places, outcome).min(), np.bincount(places, 1 - outcome).min()) >= 10


def test_the_rate_near_a_risk_has_wilsons_interval():
    outcome, risk = sample(40_000, 0)
    bands = make_bands(event_rows(outcome), risk)
    rows, predicted, rate = pooled(similar_bands(bands, 0.3, Binary()), Binary())
    assert predicted == pytest.approx(0.3, abs=0.01)
    expected = proportion_confint(round(rate.value * rows), rows, method="wilson")
    assert (rate.low, rate.high) == pytest.approx(expected, abs=1e-6)
