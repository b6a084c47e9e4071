"""The aggregates in every model file don't show a count under ten."""

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.data.encode import Encoder, fitted_scale
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.data.infer.ranges import possible_range
from clinrisk.data.small_counts import is_small
from clinrisk.evaluation.subgroups import shown_groups
from clinrisk.evaluation.table_one import table_one
from clinrisk.explain.attention import confusion_cells
from clinrisk.explain.likely import LatentClasses
from clinrisk.models.hazards import TimeGrid
from clinrisk.outcomes.censoring import timed_outcome
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.report.figures.curves import risk_group_curves
from clinrisk.spec.schema import Outcome
from clinrisk.training.calibrate import HeldOutFold
from clinrisk.training.fit import blank_counts
from clinrisk.training.summary import _attention
from clinrisk.training.validation.horizons import risk_groups
from tests.fixtures import FIXTURES
from tests.planted import AGE, LAYOUT, SMOKER, answers_of, planted_table


def with_current_smokers(count):
    answers = answers_of(planted_table(100, 0))
    answers[:, SMOKER] = np.repeat([0, 1, 2, np.nan], [40, 40, count, 20 - count])
    return answers


def stored_shares(count):
    answers = with_current_smokers(count)
    encoder = Encoder.fitted(LAYOUT, answers, 4)
    return encoder.scales[SMOKER].shares, LatentClasses.fitted(encoder, answers, 0).shares[0, :3]


def test_a_level_has_the_same_stored_share_at_any_count_under_ten():
    for one, nine, ten in zip(*map(stored_shares, (1, 9, 10)), strict=True):
        np.testing.assert_allclose(one, nine)
        assert ten[2] > nine[2]


@pytest.mark.parametrize(
    ("sizes", "stored"),
    [([10, 20, 30, 40], [10, 20, 30, 40]), ([9, 20, 30, 40], [0, 0, 30, 40])],
    ids=["all shown", "the next smallest hides the one that is withheld"],
)
def test_attention_is_withheld_for_a_small_cell_of_the_confusion_matrix(sizes, stored):
    ensemble = clinrisk.load(FIXTURES / "model-v1-attentive.clinrisk").ensemble
    rows = read_cohort(LAYOUT, planted_table(2_000, 0)).rows
    risks = ensemble.predict(rows.answers)
    threshold = float(np.median(risks))
    cells = confusion_cells(rows, risks, threshold)
    chosen = np.concatenate([np.flatnonzero(cells == n)[:size] for n, size in enumerate(sizes)])
    _, attention, counts = _attention([HeldOutFold(ensemble, rows.take(chosen))], threshold)
    assert counts.tolist() == stored
    assert [np.isnan(cell).all() for cell in attention] == [not count for count in stored]


def with_smokers(counts):
    """The same 300 patients, with these counts of never, former and current smokers and blanks."""
    rows = read_cohort(LAYOUT, planted_table(300, 0)).rows
    rows.answers[:, SMOKER] = np.repeat([0, 1, 2, np.nan], counts)
    return rows


def stored_about_smoking(counts):
    rows = with_smokers(counts)
    encoder = Encoder.fitted(LAYOUT, rows.answers, 4)
    classes = LatentClasses.fitted(encoder, rows.answers, 0)
    return {
        "table 1": [line[:3] for line in table_one(LAYOUT, rows).lines if line[0] == "smoker"],
        "blanks": blank_counts(LAYOUT, rows),
        "shares": encoder.scales[SMOKER].shares,
        "classes": (classes.sizes.tolist(), classes.shares.tolist()),
    }


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([200, 97, 3, 0], [200, 92, 8, 0]),
        ([200, 77, 3, 20], [200, 77, 8, 15]),
        ([200, 60, 37, 3], [200, 60, 32, 8]),
        ([200, 98, 1, 1], [200, 91, 5, 4]),
    ],
    ids=["a level covers", "the blanks cover", "few blanks", "two single patients"],
)
def test_no_subtraction_gives_a_withheld_count_back(one, other):
    """Two cohorts that differ only in withheld counts store the very same numbers."""
    assert stored_about_smoking(one) == stored_about_smoking(other)


def test_a_subgroup_s_size_does_not_give_a_withheld_count_back():
    table = planted_table(900, 0)
    table["smoker"] = np.repeat(["Never", "Former", "Current"], [800, 97, 3])
    # Never-smokers have the fewest events, but it is the former smokers that Table 1 withholds.
    table["ill"] = np.repeat(["Yes", "No", "Yes", "No"], [15, 785, 50, 50])
    groups = shown_groups(read_cohort(LAYOUT, table), "smoker")
    sizes = {name: mask.sum() for name, mask in (groups.masks | groups.large_in_pool).items()}
    assert sizes == {"Never": 800, "Pooled: Former; Current": 100}


def test_a_number_s_scale_holds_no_patient_s_value_and_no_exact_mean():
    ages = np.random.default_rng(0).normal(60, 10, 300).astype(np.float32)
    scale = fitted_scale(LAYOUT.items[AGE], ages, 8)
    assert len(scale.knots) == 9
    assert not np.isin(np.float32(scale.knots), ages).any()
    assert scale.mean == round(scale.mean, 2)


def timed(seed):
    rng = np.random.default_rng(seed)
    return timed_outcome(rng.exponential(900, 200), (rng.random(200) < 0.4).astype(float))


@pytest.mark.parametrize("seed", range(5))
def test_intervals_end_at_round_times_and_pool_their_few_events(seed):
    outcome = timed(seed)
    grid = TimeGrid.fitted(outcome, 5_000)
    assert len(grid.ends) > 1
    assert all(end % 100 == 0 for end in grid.ends)
    assert not is_small(grid.counts(outcome, 1)[:, 0, 0, :-1].sum(axis=0)).any()


def test_no_step_of_an_observed_curve_stands_for_under_ten_events():
    rng, times = np.random.default_rng(0), np.arange(1.0, 6.0)
    risks = rng.uniform(0.05, 0.9, 400)
    is_event = rng.random(400) < risks
    outcome = timed_outcome(np.where(is_event, rng.uniform(0, 5, 400), 6), is_event)
    spec = Outcome(kind="time-to-event", follow_up="years", follow_up_needed=5)
    rows = Rows.of_outcomes(outcome, TimeToEvent(spec))
    groups = risk_groups(rows, times, np.outer(risks, times / 5))
    for group in groups:
        events = [round(group.n * point.value) for point in group.observed if point]
        assert not is_small(np.diff([0, *events])).any()
    withheld = np.sum([[point is None for point in group.observed] for group in groups], axis=0)
    assert withheld[-1] == 0 < withheld[0]
    assert 1 not in withheld
    assert risk_group_curves(groups, spec).data[1].x[-1] == 5


def test_a_guessed_limit_does_not_follow_one_patient_s_value():
    def limits(largest):
        values = pd.Series([*np.linspace(1, 10, 200), largest])
        return possible_range(ColumnProfile("marker", values, {}))

    assert limits(11) == limits(19) == limits(31) == (0, 100)
    assert limits(45) == limits(150) == (0, 1_000)


def test_one_late_event_does_not_spread_the_early_events_over_the_whole_period():
    times = np.r_[np.linspace(1, 30, 15), 900, np.full(100, 1_200)]
    ends = TimeGrid.fitted(timed_outcome(times, times < 1_000), 1_000).ends
    assert any(20 <= end <= 40 for end in ends)
