import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinrisk
from clinrisk import ClinriskError
from clinrisk.data.visits import VisitTask, by_patient
from clinrisk.tables.codebook import reading_notes
from tests.planted import visits_table

TASK = VisitTask(patient="id", visit="visit", score="qol", up_to=2, at=4)


def test_a_small_file_by_hand():
    table = pd.DataFrame(
        [
            ("b", 2, 30, "F"),
            ("a", 4, 9, "M"),
            ("a", 1, 10, "M"),
            ("a", 2, 20, "M"),
            ("a", 2, 40, "M"),
            ("c", 4, 5, "F"),
        ],
        columns=["id", "visit", "qol", "sex"],
    )
    wide = by_patient(table, TASK)
    assert wide.iloc[0].to_dict() == {
        **{"id": "a", "qol, latest": 30, "qol, first": 10, "qol, mean": 20},
        **{"sex": "M", "visits so far": 2, "qol at visit 4": 9},
    }
    assert list(wide["id"]) == ["a", "b"]
    assert len(reading_notes(wide)) == 3


@given(seed=st.integers(0, 1_000))
@pytest.mark.slow
def test_neither_later_visits_nor_row_order_reach_the_predictors(seed):
    table = visits_table(15, seed)
    later = table["visit"] > 2
    changed = table.assign(qol=table["qol"] + 50 * later, arm=table["arm"].mask(later, "other"))
    changed = changed[table["visit"] != 3].sample(frac=1, random_state=seed)
    first, second = (by_patient(t, TASK).drop(columns=TASK.outcome) for t in (table, changed))
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"at": 2}, "must follow"),
        ({"visit": "arm"}, "must hold numbers"),
        ({"up_to": -1}, "No row"),
    ],
)
def test_an_impossible_task_is_refused(change, message):
    with pytest.raises(ClinriskError, match=message):
        by_patient(visits_table(20, 0), TASK.changed(**change))


def test_the_commands_compare_with_carrying_forward(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = visits_table(400, 0)
    table.to_csv("v.csv", index=False)
    flags = ("--group", "id", "--visit", "visit", "--target", "qol", "--up-to", 2, "--at", 4)
    out = run("train", "v.csv", *flags, "--model", "ridge", "--out", "m")[1]
    assert "better than carrying the last score forward" in out
    scores = table.pivot(index="id", columns="visit", values="qol")
    carried = clinrisk.load("m").card.development.others["carrying the last score forward"].other
    assert carried.metrics["mae"].value == pytest.approx(
        np.abs(scores[4] - scores[2]).mean(), abs=1e-4
    )
    run("visits", "v.csv", *flags, "--out", "wide.csv")
    assert json.loads(run("evaluate", "m", "wide.csv", "--json")[1])["n"] == 400


def test_python_trains_on_visits():
    table, options = visits_table(120, 0), {"group": "id", "visit": "visit", "up_to": 2}
    model = clinrisk.train(table, "qol", **options, at=4, model="ridge", notify=print)
    assert (model.schema.outcome.column, model.card.rows) == ("qol at visit 4", 120)
    with pytest.raises(ValueError, match=r"to predict \(at=...\)"):
        clinrisk.train(table, "qol", **options)
