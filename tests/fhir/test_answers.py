"""A QuestionnaireResponse in each of the shapes that form tools give it."""

import pytest

from clinrisk.assessment.identity import UNNAMED
from clinrisk.base.errors import ClinriskError
from clinrisk.data.json_answers import write_json_answers
from clinrisk.data.layout import Layout
from clinrisk.fhir.answers import read_response
from clinrisk.fhir.questionnaire import EXTENSIONS, UCUM, canonical_url, questionnaire
from clinrisk.fhir.response import QuestionnaireResponse
from clinrisk.spec.schema import Checkboxes, Choice, Number, Option, Schema

OPTIONS = [Option(name="mi", label="Heart attack"), Option(name="cva", label="Stroke")]
SCHEMA = Schema(
    questions=(
        Number(name="age", unit="years", min=0, max=120, section="Mother and baby"),
        # A file gives this in tenths, with 999 for unknown. Neither applies to a form.
        Number(name="weight", unit="kg", min=25, max=1200, scale=0.1, missing=("999",)),
        Number(name="systolic", unit="mmHg"),
        Number(name="hdl", label="HDL cholesterol", unit="mg/dL"),
        Number(name="mood", unit="points"),
        Number(name="visits"),
        Choice(name="sex", levels=("Female", "Male")),
        Choice(name="history", label="Has a parent had diabetes?", levels=("No", "Yes")),
        Checkboxes(name="had", options=OPTIONS),
    )
)
LAYOUT, OURS = Layout(SCHEMA), canonical_url("m")
ABSENT = {"extension": [{"url": f"{EXTENSIONS}data-absent-reason", "valueCode": "asked-unknown"}]}
IS_SUBJECT = [{"url": f"{EXTENSIONS}questionnaireresponse-isSubject", "valueBoolean": True}]
POUNDS = pytest.approx(81.6466, abs=1e-3)


def item(link, *answers, **elements):
    return {"linkId": link, "answer": list(answers), **elements}


def group(text, *items):
    return {"linkId": text.lower(), "text": text, "item": list(items)}


def quantity(value, code=None, **elements):
    coded = {"system": UCUM, "code": code} if code else {}
    return {"valueQuantity": {"value": value, **coded, **elements}}


def coding(code=None, **elements):
    return {"valueCoding": {"code": code, **elements}}


def in_unit(code):
    unit = {"url": f"{EXTENSIONS}questionnaire-unit", "valueCoding": {"system": UCUM, "code": code}}
    return {"extension": [unit]}


def about(reference):
    return item("who", {"valueReference": {"reference": reference}}, extension=IS_SUBJECT)


def read(*items):
    response = {"resourceType": "QuestionnaireResponse", "status": "completed", "item": list(items)}
    response["subject"] = {"reference": "Patient/7"}
    return read_response(QuestionnaireResponse.model_validate(response), LAYOUT, "m")


def answers(*items):
    return write_json_answers(LAYOUT, read(*items).answers.values[0])


AGE, MALE = item("age", {"valueDecimal": 66}), item("sex", coding("Male", system=OURS))
STROKE = item("had", coding("cva"))


@pytest.mark.parametrize(
    "items",
    [
        [item("age", {"valueDecimal": 66, "item": [{"linkId": "age#help", "text": "x"}]}), MALE],
        [AGE | {"item": [item("age#help", {})]}, MALE],
        [item("age", {"valueInteger": 66, "item": [MALE]})],
        [group("Page 1", AGE, item("intro", {}), group("Personal details", MALE))],
        [
            AGE,
            MALE,
            item("history", {"id": "a1"}),
            item("had", {}),
            item("hdl", {"valueString": ""}),
        ],
        [AGE, MALE, item("hdl", ABSENT), item("had", ABSENT), item("mood", **ABSENT)],
        [AGE, MALE, item("hdl", {"_valueDecimal": ABSENT}), item("history", coding(**ABSENT))],
        [AGE, MALE, item("history", coding("UNK", system="http://x.org/CodeSystem/v3-NullFlavor"))],
        [AGE, MALE, item("weight", quantity(None, "kg")), item("hdl", {"valueString": "Unknown"})],
        [
            item("age", {}, {"valueDecimal": 66, "_valueDecimal": {"id": "a"}}),
            item("age", {}),
            MALE,
        ],
        [AGE, item("sex", coding(display="male"))],
        [AGE, item("sex", coding("248153007", system="http://snomed.info/sct", display="Male"))],
        [AGE, item("sex", coding("Male", display="Homme"))],
        [item("age", quantity(792, "mo")), item("sex", {"valueString": "Male"})],
        [group("Form", about("Patient/7"), AGE, MALE)],
        [group("Mother and baby", AGE), MALE],
    ],
)
def test_each_shape_gives_the_same_answers(items):
    assert answers(*items) == {"age": 66, "sex": "Male"} and not read(*items).note


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (item("systolic", quantity(150, "mm[Hg]", unit="mmHg")), 150),
        (item("weight", quantity(180, "[lb_av]", unit="kg")), POUNDS),
        (item("weight", quantity(180, unit="pounds")), POUNDS),
        (item("weight", quantity(180, "1234", system="http://snomed.info/sct", unit="lb")), POUNDS),
        (item("weight", {"valueString": "180 lb"}), POUNDS),
        (item("weight", {"valueDecimal": 180}, **in_unit("[lb_av]")), POUNDS),
        (item("weight", {"valueDecimal": 180} | in_unit("[lb_av]")), POUNDS),
        (item("weight", {"valueInteger": 180, "_valueInteger": in_unit("[lb_av]")}), POUNDS),
        (item("weight", quantity(180, "[lb_av]"), **in_unit("kg")), POUNDS),
        (item("weight", quantity(999, "kg")), 999),
        (item("weight", quantity(80, comparator=">")), 80),
        (item("hdl", quantity(2, "mmol/L")), 77.34),
        (item("mood", quantity(0, "{score}")), 0),
        (item("visits", quantity(3, "1")), 3),
        (item("history", {"valueBoolean": False}), "No"),
        (item("had", coding(display="Heart attack"), {}), {"mi": True, "cva": False}),
        (item("had", coding("mi"), ABSENT), {"mi": True}),
        (item("had", coding(display="None of these")), {"mi": False, "cva": False}),
    ],
)
def test_a_value_is_read_in_the_questions_terms(given, expected):
    assert answers(given) == {given["linkId"]: expected}


def test_a_checkbox_group_may_have_an_item_for_each_tick():
    assert answers(item("had", coding("mi")), STROKE) == {"had": {"mi": True, "cva": True}}


def test_a_comparator_is_flagged_as_a_limit():
    (flag,) = read(item("weight", quantity(20, "kg", comparator="<"))).answers.flags()
    assert "was read as 25 kg" in flag


@pytest.mark.parametrize(
    "others",
    [
        group("Mother", AGE, STROKE, item("relationship", {"valueString": "Mother"})),
        group("Family history", group("Details", STROKE)),
        {"linkId": "aboutFather2", "item": [item("history", coding("Yes"))]},
        group("Person 2", about("RelatedPerson/1"), AGE),
        item("who", {"valueReference": {"reference": "Patient/8"}, "item": [AGE]}),
        item("history", {"item": [AGE]}),
    ],
)
def test_another_persons_answers_are_left_out_with_a_note(others):
    assert answers(MALE, others) == {"sex": "Male"} and "another person" in read(others).note


def test_a_question_about_the_family_is_the_patients_own():
    assert answers(group("Family history", item("history", coding("Yes")))) == {"history": "Yes"}


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ([item("weight", quantity(80, "cm", unit="kg"))], "can't convert 'cm' to kg"),
        ([item("weight", quantity(80, "[lb_tr]", unit="kg"))], "can't convert"),
        ([item("weight", quantity(80, "1"))], "can't convert"),
        ([item("weight", {"valueDecimal": 80}, **in_unit("cm"))], "can't convert"),
        ([item("weight", quantity(80, "kg"), **in_unit("[lb_av]"))], "one unit"),
        ([item("weight", {"valueDecimal": 180}, text="Weight (lb)")], "text says lb"),
        ([item("weight", quantity(80, "g"))], "25 to 1200 kg"),
        ([item("weight", {"valueDecimal": 80} | ABSENT)], "not both"),
        ([item("weight", {"valueDecimal": 80}, {"valueDecimal": 81})], "one valueDecimal"),
        ([item("mood", quantity(8, "{drinks}"))], "can't convert"),
        ([item("visits", quantity(8, "kg"))], "no unit"),
        ([item("visits", {"valueBoolean": True})], "one valueDecimal"),
        ([item("sex", coding("Male", display="Female"))], "no other option's display"),
        ([item("sex", coding("Male", system=canonical_url("n"), display="Male"))], "valueCoding"),
        ([item("had", coding("mi"), {"valueString": "Gout"})], "each option that applies"),
        ([group("Visit", AGE), group("Visit", MALE)], "is repeated"),
        ([item("had", coding("mi")), group("Person 2", STROKE)], "two items"),
        ([group("Personal and family history", STROKE)], "can't tell whether"),
        ([about("Patient/8"), AGE], "no question 'who'"),
    ],
)
def test_an_answer_in_doubt_is_refused(items, said):
    with pytest.raises(ClinriskError, match=said):
        read(*items)


def test_the_questionnaires_units_have_ucum_codes():
    units = {
        each["linkId"]: extension["valueCoding"]
        for each in questionnaire(SCHEMA, UNNAMED)["item"]
        for extension in each.get("extension", [])
        if extension["url"].endswith("unit")
    }
    assert units["systolic"] == {"system": UCUM, "code": "mm[Hg]", "display": "mmHg"}
    assert (units["age"]["code"], units["mood"]) == ("a", {"display": "points"})


@pytest.mark.parametrize(
    "given",
    [
        item("systolic", {"valueString": "1.200"}),
        item("weight", {"valueDecimal": 200}, text="How many pounds do you weigh?"),
        item("weight", {"valueDecimal": 200}, item=[{"linkId": "weight-unit", "text": "lb"}]),
    ],
)
def test_a_number_with_two_readings_is_refused(given):
    with pytest.raises(ClinriskError, match=r"thousands|text says"):
        read(given)


@pytest.mark.parametrize(
    "value",
    [{"valueString": "M"}, coding("male", system="http://hl7.org/fhir/administrative-gender")],
)
def test_sex_is_read_in_its_usual_spellings(value):
    assert answers(group("Family medicine intake", item("sex", value))) == answers(MALE)
