"""The shipped calculators: their figures on NHANES's test file, and their effects' directions."""

import itertools

import numpy as np
import pandas as pd
import pytest

import clinrisk
from benchmarks.clinical import forms_of, screening
from clinrisk.base.errors import ignore
from clinrisk.data.cohort import read_cohort
from clinrisk.evaluation.metrics import evaluate
from clinrisk.workspace import catalog

# The most that a worse answer may lower a risk: a quarter of a percentage point.
TOLERANCE = 0.0025
GRID = {
    "age": [30, 45, 55, 65, 72, 80],
    "sex": ["Female", "Male"],
    "smoking": ["Never", "Former", "Current"],
    "systolic": [120, 130, 145, 160, 180],
}
GRIDS = {
    "heart-10y": GRID | {"conditions___diabetes": [0, 1], "hba1c": [5.2, 5.7, 6.5, 8, 10]},
    "diabetes-screen": {name: GRID[name] for name in ("age", "sex", "systolic")}
    | {"waist_cm": [75, 90, 105, 120, 135], "family_diabetes": ["No", "Yes"]},
}
WORSE = {
    "heart-10y": ["age", "smoking", "systolic", "conditions___diabetes", "hba1c"],
    "diabetes-screen": ["waist_cm", "family_diabetes"],
}
OTHER_ANSWERS = [
    {},
    {
        "general_health": "Very good",
        "exercise": "Yes",
        "height_cm": 170,
        "weight_kg": 75,
        "total_cholesterol": 190,
        "hdl": 55,
        "conditions___hypertension": 0,
        "conditions___heart_attack": 0,
    },
    {
        "general_health": "Fair",
        "exercise": "No",
        "height_cm": 170,
        "weight_kg": 98,
        "egfr": 55,
        "uacr": 60,
        "conditions___hypertension": 1,
        "conditions___heart_attack": 1,
        "bp_treated": "Yes",
    },
]


@pytest.fixture(scope="module")
def nhanes(real_data):
    return clinrisk.read_table(real_data / "nhanes_test.csv.gz")


def test_the_new_models_are_listed_first_and_the_demonstration_apart():
    names = list(catalog.usable(ignore))
    assert names[:2] == ["diabetes-screen", "heart-10y"] and "heart" in names
    assert catalog.current()["breast-recurrence"].is_demonstration


@pytest.mark.parametrize("others", OTHER_ANSWERS)
@pytest.mark.parametrize("name", GRIDS)
def test_a_worse_answer_does_not_lower_the_risk(name, others):
    grid = GRIDS[name]
    table = pd.DataFrame(itertools.product(*grid.values()), columns=list(grid)).assign(**others)
    risks = clinrisk.load(name).predict(table, notify=ignore)["risk"].to_numpy()
    risks = risks.reshape([len(values) for values in grid.values()])
    for question in WORSE[name]:
        axis = list(grid).index(question)
        assert (np.maximum.accumulate(risks, axis) - risks).max() < TOLERANCE, question
        assert np.diff(risks, axis=axis).mean() > 0, question


def test_diabetes_screen_beats_the_adas_test(nhanes):
    model = clinrisk.load("diabetes-screen")
    ada = model.evaluate(nhanes, compare="ada_score", notify=ignore)["compared"]["ada_score"]
    assert ada["auroc"] == pytest.approx(0.793, abs=0.001) and ada["model"]["auroc"] >= 0.82
    by_ada, by_model = screening(model, nhanes)["tested"]
    assert by_model < by_ada - 0.05


def test_heart_10y_discriminates_and_its_card_ranks_it_beside_prevent(nhanes):
    model = clinrisk.load("heart-10y")
    report = model.evaluate(nhanes, notify=ignore)
    assert report["auroc"] >= 0.88 and report["brier"] <= 0.031
    prevent = model.card.validations[0].scores["prevent_10y"]
    assert prevent.is_points and prevent.comparison.other.n == 4_245


@pytest.mark.parametrize("horizon", [60, 120])
def test_heart_10y_is_calibrated_however_little_is_answered(nhanes, horizon):
    model = clinrisk.load("heart-10y").at(horizon)
    rows = read_cohort(model.layout, nhanes).rows
    for form, answers in forms_of(model, rows).items():
        found = evaluate(rows, model.expected_outcome(answers)).metrics
        assert 0.85 <= found["calibration_slope"].value <= 1.15, form
        assert found["mean_risk"].value == pytest.approx(rows.mean, abs=0.007), form
