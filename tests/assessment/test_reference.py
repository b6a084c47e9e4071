"""Only a model that was calibrated with sampling weights speaks of a whole population."""

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.patient_result import PatientResult
from clinrisk.base.errors import ignore
from clinrisk.data.answers import Answers
from clinrisk.report.card.description import purpose
from clinrisk.report.handout import note_text, report_page
from tests.simulated_designs import FORECAST, censored, oversampled, population, schema_for
from tests.training.fitting import validation

WEIGHTED = censored(oversampled(population(1_500)))
PLAIN = censored(population(600, seed=1))


def trained_on(table):
    schema = schema_for(table, FORECAST.changed(population="adults"))
    marker, *others = schema.questions
    schema = schema.changed(questions=[marker.changed(concept="age"), *others])
    return clinrisk.train(table, schema=schema, model="cox", members=1, notify=ignore)


@pytest.fixture(scope="module")
def weighted():
    return trained_on(WEIGHTED)


@pytest.fixture(scope="module")
def plain():
    return trained_on(PLAIN)


def all_said(model, horizon=None):
    answers = Answers(np.array([[0.5, 1, np.nan]], dtype=np.float32))
    patient = PatientResult(Assessment(model, answers, horizon=horizon))
    empty = pd.DataFrame({"marker": [None]})
    flag = model.predict(empty, notify=ignore)["flags"][0]
    notes = model.explain(empty, notify=ignore)["notes"]
    return " ".join([note_text(patient), report_page(patient), flag, *notes, str(purpose(model))])


@pytest.mark.parametrize("horizon", [None, 2])
def test_a_weighted_model_speaks_of_its_population(weighted, tmp_path, horizon):
    weighted.save(tmp_path / "model.clinrisk")
    said = all_said(clinrisk.load(tmp_path / "model.clinrisk"), horizon)
    for words in ("Whole population: ", "<th>Whole population", "among adults.", "of this age: "):
        assert words in said
    assert "this study" not in said


def test_an_unweighted_model_speaks_of_its_study(plain):
    said = all_said(plain)
    for words in (
        "People in this study: ",
        "<th>People in this study",
        "People of this age in this study: ",
        "among the people in this study (adults).",
        "the figure for the people in this study",
    ):
        assert words in said
    assert "whole population" not in said.lower()


def test_a_column_of_ones_is_no_claim_to_a_population():
    assert "People in this study: " in all_said(trained_on(PLAIN.assign(weight=1)))


def test_recalibration_without_weights_ends_the_claim(weighted):
    model = weighted.with_schema(weighted.schema.changed(weight=""))
    said = all_said(validation(model, PLAIN).recalibrated("our clinic"))
    assert "among the people in the recalibration file (our clinic)." in said
    assert "whole population" not in said.lower()


def test_recalibration_with_weights_starts_the_claim(plain):
    model = plain.with_schema(plain.schema.changed(weight="weight"))
    assert "People in this study: " in all_said(model)
    said = all_said(validation(model, WEIGHTED).recalibrated("our county"))
    assert "Whole population: " in said
    assert "among our county." in said
