"""The likely range, against distributions that are known."""

import numpy as np
import pytest

from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.explain import likely_range
from clinrisk.explain.likely import LatentClasses
from clinrisk.explain.likely_range import LikelyForms
from tests.planted import ACHE, AGE, BLEED, ITCH, LAYOUT, SCHEMA, SMOKER, answers_of, planted_table

ROWS = answers_of(planted_table(6_000, seed=1))


def likely_forms(rows, layout=LAYOUT):
    encoder = Encoder.fitted(layout, rows, bins=40)
    return LikelyForms(layout, encoder, LatentClasses.fitted(encoder, rows, seed=0))


LIKELY = likely_forms(ROWS)


def test_the_range_of_one_answer_is_its_5th_to_95th_percentile():
    ends = LIKELY.result_range(lambda forms: forms[:, AGE], LAYOUT.blank())[:, 0]
    assert [np.mean(ROWS[:, AGE] < end) for end in ends] == pytest.approx([0.05, 0.95], abs=0.035)


def test_known_answers_stay_and_narrow_the_range():
    rows = ROWS.copy()
    rows[:, ITCH] = rows[:, ACHE] = rows[:, BLEED] = rows[:, SMOKER] == 2
    forms = LAYOUT.blank(3)
    forms[1:, [SMOKER, ACHE]] = [[0, 0], [2, 1]]
    ends = likely_forms(rows).result_range(lambda forms: forms[:, ITCH] + forms[:, ACHE], forms)
    assert ends.T.tolist() == [[0, 2], [0, 0], [2, 2]]


def test_no_drawn_answer_makes_the_patient_ineligible():
    rule = {"question": "age", "min": 60, "reason": "It is for people of 60 or more."}
    likely = likely_forms(ROWS, Layout(SCHEMA.changed(eligibility=[rule])))
    assert likely.completed(LAYOUT.blank())[0, :, AGE].min() >= 60
    assert LIKELY.completed(LAYOUT.blank())[0, :, AGE].min() < 50


def test_a_row_has_the_same_range_alone_and_in_a_file(monkeypatch):
    rng = np.random.default_rng(0)
    rows = np.where(rng.random(ROWS[:30].shape) < 0.4, np.float32(np.nan), ROWS[:30])
    weights = rng.normal(size=rows.shape[1])
    alone = [np.sort(LIKELY.completed(row[None])[0] @ weights)[[3, 96]] for row in rows]
    monkeypatch.setattr(likely_range, "CELLS_AT_ONCE", 7 * 100 * rows.shape[1])
    np.testing.assert_allclose(LIKELY.result_range(lambda forms: forms @ weights, rows).T, alone)
