"""An answer to a question that is no longer asked is accepted, and changes only the notes."""

import json

import pytest

from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.outputs import explanation_report, result_records
from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.data.json_answers import BadAnswerError, read_json_answers
from clinrisk.fhir.answers import read_response
from clinrisk.fhir.response import QuestionnaireResponse
from clinrisk.fhir.risk_assessment import risk_assessment
from clinrisk.spec.schema import Schema
from tests.retired import ANSWERS, NOTE, SCHEMA, retired_model
from tests.simulated_designs import population


@pytest.fixture(scope="module")
def model():
    return retired_model()


def assessed(model, *patients):
    return Assessment(model, read_json_answers(model.layout, patients))


def test_only_the_patient_who_answered_gets_the_note(model):
    without, sent = result_records(assessed(model, ANSWERS, ANSWERS | {"smoking": "Current"}))
    assert (without["settled"], "note" in without) == (True, False)
    assert sent == without | {"note": NOTE}


def test_an_explanation_has_the_note(model):
    without, sent = (
        explanation_report(assessed(model, each)) for each in (ANSWERS, ANSWERS | {"smoking": 1})
    )
    assert sent == without | {"notes": [NOTE]}


def test_a_mistyped_name_is_still_refused(model):
    with pytest.raises(BadAnswerError, match="no question 'smokng'"):
        assessed(model, ANSWERS | {"smokng": "Never"})


def test_a_fhir_response_stays_final(model):
    items = [
        {"linkId": "marker", "answer": [{"valueDecimal": ANSWERS["marker"]}]},
        {"linkId": "smoking", "answer": [{"valueCoding": {"code": "Former"}}]},
    ]
    response = QuestionnaireResponse.model_validate(
        {"resourceType": "QuestionnaireResponse", "status": "completed", "item": items}
    )
    reading = read_response(response, model.layout, "small")
    resource = risk_assessment(Assessment(model, reading.answers), response, reading.note)
    assert (resource["status"], resource["mitigation"]) == ("final", "Test.")
    assert {"text": NOTE} in resource["note"]


def test_a_files_column_gets_one_note_and_no_flag(model, tmp_path, run):
    table, notes = population(20, seed=3), []
    table.assign(Smoking="Never").to_csv(path := tmp_path / "patients.csv", index=False)
    results = model.predict(path, notify=notes.append)
    assert notes == [NOTE]
    assert results.equals(model.predict(table, notify=ignore))
    model.save(saved := tmp_path / "small.clinrisk")
    for command in ("predict", "explain"):
        status, _, warnings = run(command, saved, path)
        assert (status, warnings.count(NOTE)) == (0, 1)


def test_the_card_gives_the_reason_and_no_warning(model):
    assert model.card.columns_left_out["smoking"] == SCHEMA.retired["smoking"]
    assert "smoking" not in json.dumps(model.card.warnings)


def test_a_question_is_asked_or_retired():
    assert Schema.from_toml(SCHEMA.to_toml().encode()) == SCHEMA
    with pytest.raises(ClinriskError, match="both a question and retired"):
        Schema.from_toml(SCHEMA.to_toml().replace("smoking =", "marker =").encode())
