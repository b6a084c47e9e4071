import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from clinrisk.models.hazards import TimeGrid, expected_counts, incidence, logits_of
from clinrisk.outcomes.censoring import cumulative_incidence, timed_outcome


@given(arrays(float, (3, 2, 6), elements=st.floats(-80, 80)))
def test_any_logits_give_curves_that_rise_and_sum_to_at_most_1(logits):
    curves = TimeGrid(ends=(1, 2, 4, 5, 9, 10)).at(incidence(logits), np.linspace(0, 10, 41))
    assert not curves[..., 0].any() and (np.diff(curves) >= -1e-15).all()
    assert curves.sum(axis=1).max() <= 1 + 1e-12


def test_constant_hazards_give_the_closed_form():
    logits, steps = np.log([[0.1 / 0.9] * 5, [0.2 / 0.8] * 5]), np.arange(1, 6)
    ended = 1 - (0.9 * 0.8) ** steps
    np.testing.assert_allclose(incidence(logits), np.outer([0.1, 0.9 * 0.2], ended) / 0.28)
    np.testing.assert_allclose(logits_of(incidence(logits)), logits)


def test_with_times_in_whole_years_the_counts_give_the_aalen_johansen_estimate():
    rng = np.random.default_rng(0)
    outcome = timed_outcome(rng.integers(1, 8, 3_000), rng.integers(3, size=3_000))
    grid = TimeGrid.fitted(outcome, 5)
    successes, failures = grid.counts(outcome, 2).sum(axis=0)
    assert grid.ends == (1, 2, 3, 4, 5)
    expected = cumulative_incidence(outcome, np.array(grid.ends))
    np.testing.assert_allclose(incidence(np.log(successes / failures)), expected, atol=1e-6)


def test_expected_counts_are_the_mean_of_uncensored_ones():
    rng, grid = np.random.default_rng(0), TimeGrid(ends=(1, 2, 3))
    first, second = rng.geometric([[0.3], [0.2]], (2, 200_000))
    outcome = timed_outcome(np.minimum(first, second), np.where(first <= second, 1, 2))
    expected = expected_counts(np.log([[0.3 / 0.7] * 3, [0.2 / 0.8] * 3]))
    np.testing.assert_allclose(
        grid.counts(outcome, 2).mean(axis=0, dtype=float), expected, atol=0.004
    )
