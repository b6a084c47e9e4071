"""What is said about a patient, and that no output loses a caution."""

import json
import re

import numpy as np
import pandas as pd

import clinrisk
from clinrisk.assessment import sentences
from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.outputs import explanation_report, result_records
from clinrisk.assessment.patient_result import ADVICE_ROLES, RESULT_ROLES, PatientResult
from clinrisk.base.files import ASSETS
from clinrisk.data.json_answers import read_json_answers
from clinrisk.fhir.response import QuestionnaireResponse
from clinrisk.fhir.risk_assessment import risk_assessment
from clinrisk.report.handout import note_text, report_page
from clinrisk.spec.card import Estimate
from tests.fixtures import FIXTURES

NOT_DIAGNOSED = "Not yet checked: It is for people who have not been diagnosed with diabetes."
RESPONSE = QuestionnaireResponse(resourceType="QuestionnaireResponse", status="completed")


def assess(model, *patients, **options):
    return Assessment(model, read_json_answers(model.layout, patients), **options)


def with_metrics(model, metrics):
    development = model.card.development
    evaluation = development.evaluation.changed(metrics=metrics)
    return model.with_card(measurements=[development.changed(evaluation=evaluation)])


def test_each_row_gets_its_own_sentences():
    model = clinrisk.load("diabetes-screen")
    assessment = assess(
        model, {"age": 68}, {"age": 12}, {}, {"age": 25, "diagnosed": "No", "waist_cm": 70}
    )
    old, child, empty, young = (PatientResult(assessment, position) for position in range(4))
    risk = old.numbers["risk"]
    assert old.text(*RESULT_ROLES).startswith(
        f"Risk: {risk:.1%}. About {100 * risk:.0f} of 100 people"
    )
    assert re.fullmatch(
        r"At or above the \S+ threshold\. Offer an HbA1c\. This advice is provisional.*",
        old.text(*ADVICE_ROLES),
    )
    assert (old.text("unchecked"), young.text("unchecked")) == (NOT_DIAGNOSED, "")
    assert young.text("side").startswith("Below") and np.isnan(child.numbers["risk"])
    assert child.text(*RESULT_ROLES, *ADVICE_ROLES) == f"Not for this patient. {child.exclusion}"
    assert not re.search(r"\d", empty.text(*RESULT_ROLES, *ADVICE_ROLES))


def test_a_table_and_an_explanation_name_the_rules_that_are_still_open():
    model, warnings = clinrisk.load("diabetes-screen"), []
    table = pd.DataFrame({"age": [50, 60, 70, 12], "diagnosed": [None, "No", None, None]})
    flags = model.predict(table, notify=warnings.append)["flags"]
    assert flags.str.startswith("not yet checked: It is for").tolist() == [True, False, True, False]
    notes = [model.explain(table, row, notify=warnings.append)["notes"] for row in (1, 2)]
    assert [NOT_DIAGNOSED in each for each in notes] == [True, False]
    assert all("Ask about: Waist" in each[-1] for each in notes)


def test_every_output_says_that_a_model_is_unmeasured():
    model, warnings = with_metrics(clinrisk.load("diabetes-screen"), {}), []
    assessment = assess(model, {"age": 50})
    outputs = [
        model.predict(pd.DataFrame({"age": [50]}), notify=warnings.append)["note"][0],
        " ".join(warnings),
        result_records(assessment)[0]["note"],
        " ".join(explanation_report(assessment)["notes"]),
        json.dumps(risk_assessment(assessment, RESPONSE)),
        note_text(PatientResult(assessment)),
        report_page(PatientResult(assessment)),
    ]
    assert ["too few rows to be measured" in output for output in outputs] == [True] * 7


def test_a_model_that_is_no_better_than_chance_says_so_with_its_result(run, tmp_path):
    auroc = Estimate(value=0.52, low=0.45, high=0.59)
    model = with_metrics(clinrisk.load("diabetes-screen"), {"auroc": auroc})
    model.save(tmp_path / "weak.clinrisk")
    (tmp_path / "rows.csv").write_text("age\n50\n")
    assessment = assess(model, {"age": 50})
    for output in (
        run("predict", tmp_path / "weak.clinrisk", tmp_path / "rows.csv")[2],
        json.dumps(risk_assessment(assessment, RESPONSE)),
        note_text(PatientResult(assessment)),
    ):
        assert "No better than chance" in output and "not a medical device" in output
    said, table = [], pd.DataFrame({"age": [50]})
    note = model.predict(table, notify=said.append)["note"][0]
    assert note.startswith("No better than chance")
    assert note == said[0] == model.explain(table, notify=print)["notes"][0]
    assert note == result_records(assessment)[0]["note"]
    # It heads the note, and the unchecked rules have a line to themselves.
    lines = note_text(PatientResult(assessment)).splitlines()
    assert lines[0] == note and sentences.UNCHECKED(reasons=assessment.unchecked[0]) in lines


def test_an_earlier_horizon_says_what_it_loses_and_is_not_called_an_unmeasured_model():
    model = clinrisk.load(FIXTURES / "model-v2-forecast.clinrisk")
    own, earlier = (" ".join(assess(model, horizon=h).cautions.all) for h in (None, 2.2))
    for loss in ("not measured at this horizon", "threshold applies only", "within 2.2 years"):
        assert loss in earlier and loss not in own
    assert "too few rows" not in earlier


def test_a_users_text_is_never_read_as_a_slot_or_as_emphasis():
    sentence = sentences.PEOPLE(share="About 3 of 100", event="have **{risk}**")
    assert sentence.parts == ("", "About 3 of 100 people with these answers", " have **{risk}**.")


def test_the_calculator_names_only_templates_that_exist():
    scripts = "".join(path.read_text("utf-8") for path in (ASSETS / "calculator").glob("*.js"))
    named = set(re.findall(r"TEMPLATES\.(\w+)", scripts))
    assert "PROVISIONAL" in named and named <= sentences.all_templates().keys()
