import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clinrisk.data.split import assign_folds


@given(st.integers(0, 1000), st.integers(2, 10))
def test_a_patient_is_never_on_both_sides(seed, count):
    rng = np.random.default_rng(seed)
    patients = rng.integers(0, 80, 300)
    folds = assign_folds(rng.integers(0, 2, 300), patients, count, seed)
    assert all(len(set(folds[patients == patient])) == 1 for patient in patients)
    assert set(folds) == set(range(count))


@given(st.integers(0, 1000), st.integers(10, 100))
def test_events_are_shared_evenly(seed, events):
    outcome = (np.arange(203) < events).astype(float)
    per_fold = np.bincount(assign_folds(outcome, np.arange(203), 5, seed), outcome)
    assert per_fold.max() - per_fold.min() <= 2
