"""The aggregates in every model file don't show a count under ten."""

import numpy as np
import pytest

import clinrisk
from clinrisk.data.cohort import read_cohort
from clinrisk.data.encode import Encoder
from clinrisk.explain.attention import confusion_cells
from clinrisk.explain.likely import LatentClasses
from clinrisk.training.calibrate import HeldOutFold
from clinrisk.training.summary import _attention
from tests.fixtures import FIXTURES
from tests.planted import LAYOUT, SMOKER, answers_of, planted_table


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
