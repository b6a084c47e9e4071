import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from clinrisk import ClinriskError, read_table
from clinrisk.data.answers import read_answers
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.layout import Layout
from tests.planted import SCHEMA, planted_table

ROWS = 120


def padded(**columns):
    table = pd.DataFrame(
        {name: np.resize(np.array(c, object), ROWS) for name, c in columns.items()}
    )
    return table.assign(weight=np.random.default_rng(0).normal(70, 9, ROWS).round(1))


def guess(table, **hints):
    return resolve_schema(table, None, SchemaHints(**hints))


def levels(question):
    return [level.label for level in question.levels]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Many", "None", "Few"], ["None", "Few", "Many"]),
        (["Yes", "yes", " YES", "Y", "no"], ["No", "Yes"]),
        (["1", "1.0", "2"], ["1", "2"]),
        (["Current", "Never", "Former", "Unknown"], ["Never", "Former", "Current"]),
        (["0", "1", "2", "3+"], ["0", "1", "2", "3+"]),
        (
            ["No", "No, borderline", "Yes", "Yes, in pregnancy"],
            ["No", "No, borderline", "Yes", "Yes, in pregnancy"],
        ),
        (
            ["White, not Hispanic", "Black, not Hispanic", "Hispanic"],
            ["Black, not Hispanic", "Hispanic", "White, not Hispanic"],
        ),
    ],
)
def test_levels_are_merged_and_ordered(cells, expected):
    table = padded(x=cells)
    schema = guess(table)
    assert levels(schema.question("x")) == expected
    assert not read_answers(Layout(schema), table).problems


def test_a_number_with_an_odd_cell_is_still_a_number():
    assert guess(padded(crp=["12", "<5", "7.1"])).question("crp").kind == "number"


def test_a_count_and_a_code_are_told_apart_and_can_be_changed():
    table = padded(children=[0, 1, 2, 3], race=[1, 2, 3, 4])
    assert [q.kind for q in guess(table).questions[:2]] == ["number", "choice"]
    swapped = guess(table, kinds={"children": "choice", "race": "number"})
    assert [q.kind for q in swapped.questions[:2]] == ["choice", "number"]


@pytest.mark.parametrize(("on", "off"), [(1, 0), ("Checked", "Unchecked")])
def test_option_columns_are_one_group(on, off):
    table = padded(anc___1=[on, off, off], anc___2=[on, on, off], anc___3=[off, on, off])
    schema = guess(table)
    assert [(q.name, q.kind) for q in schema.questions] == [
        ("anc", "checkboxes"),
        ("weight", "number"),
    ]
    values = read_answers(Layout(schema), table).values
    np.testing.assert_equal(values[:3, :3], [[1, 1, 0], [0, 1, 1], [0, 0, 0]])


@pytest.mark.parametrize(
    "cells", [["itch;bleed", "itch", "bleed|grew"], ["itch, bleed", "itch", "bleed,grew"]]
)
def test_a_delimited_cell_is_one_group(cells):
    question = guess(padded(symptoms=cells)).question("symptoms")
    assert sorted(option.name for option in question.options) == ["bleed", "grew", "itch"]


def test_what_a_form_should_not_ask_is_left_out_with_the_reason():
    schema = guess(
        padded(
            record_id=range(1, ROWS + 1),
            serial=range(5000, 5000 + ROWS),
            surname=[f"Surname{n % 30}" for n in range(ROWS)],
            born=["03/04/1960", "1971-11-30", "5 Jan 1980"],
            history=[f"seen {n} times for this" for n in range(ROWS)],
            site=["A"],
            spare=[None],
        )
    )
    assert [question.name for question in schema.questions] == ["weight"]
    assert schema.patient_id == "record_id"
    assert schema.excluded == {
        "record_id": "the patient id",
        "serial": "an identifier",
        "surname": "a name or other personal detail",
        "born": "a date or time",
        "history": "free text, or too many different values",
        "site": "has only one value",
        "spare": "is empty",
    }


def test_the_guessed_range_catches_a_wrong_unit_and_hides_the_extremes():
    table = planted_table(500, seed=0)
    height = guess(table).question("height")
    assert height.min < table["height"].min() < table["height"].max() < height.max < 10


@pytest.mark.parametrize(
    ("values", "event"),
    [
        (["control", "case"], "case"),
        (["dead", "alive"], "dead"),
        (["neg", "pos"], "pos"),
        ([0, 1], "1"),
        ([True, False], "Yes"),
    ],
)
def test_a_customary_event_is_recognized_and_can_be_changed(values, event):
    table = padded(y=values)
    outcome = guess(table, target="y").outcome
    assert outcome.positive == (event,)
    assert guess(table, target="y", positive=outcome.negative).outcome.negative == (event,)


@pytest.mark.parametrize("values", [[1, 2], ["A", "B"], [1, 2, 9]])
def test_any_other_event_is_not_guessed(values):
    outcome = guess(padded(y=values), target="y").outcome
    assert (outcome.kind, outcome.positive) == ("binary", ())


def test_labels_give_the_order_the_codes_and_the_missing_code(tmp_path):
    coded = padded(pain=[3, 1, 2, 9], age=[*range(30, 80), 999]).astype(float)
    labels = {"pain": {1: "Dull", 2: "Sharp", 3: "Burning", 9: "Refused"}, "age": {999: "Unknown"}}
    pyreadstat.write_sav(coded, str(tmp_path / "f.sav"), variable_value_labels=labels)
    labelled = read_table(tmp_path / "f.sav")
    layout = Layout(guess(labelled))
    assert levels(layout.schema.question("pain")) == ["Dull", "Sharp", "Burning"]
    assert "999" in layout.schema.question("age").missing
    np.testing.assert_equal(
        read_answers(layout, coded).values, read_answers(layout, labelled).values
    )


def test_a_redcap_dictionary_words_the_questions():
    dictionary = b"""\
Variable / Field Name,Form Name,Section,Field Type,Label,Choices,Note,Validation,Min,Max,Identifier?
code,intake,,text,Record,,,,,,
stage,intake,,radio,<b>Stage</b>,"2, Early, local | 1, Late",,,,,
sym,intake,,checkbox,Symptoms,"1, Itch | 2, Bleeding",,,,,
weight,intake,,text,Weight,,kg,number,30,200,
town,intake,,text,Town,,,,,,y
"""
    export = padded(
        code=range(ROWS), stage=[1, 2], sym___1=[0, 1], sym___2=[0, 0, 1], town=["A", "B"]
    )
    file = io.BytesIO(
        export.assign(intake_complete=np.resize([0, 2], ROWS)).to_csv(index=False).encode()
    )
    schema = guess(read_table(file, dictionary=io.BytesIO(dictionary)))
    stage, symptoms, weight = schema.questions
    assert (stage.text, levels(stage)) == ("Stage", ["Early, local", "Late"])
    assert [option.text for option in symptoms.options] == ["Itch", "Bleeding"]
    assert (weight.unit, schema.patient_id) == ("kg", "code")
    assert weight.min < 30 < 200 < weight.max


def test_dropping_from_a_given_schema_takes_options_and_derived_numbers_along():
    schema = resolve_schema(planted_table(60, 0), SCHEMA, SchemaHints(drop=["itch", "height"]))
    assert [item.column for item in Layout(schema).items] == [
        "smoker",
        "age",
        "bleed",
        "ache",
        "weight",
    ]


def test_too_many_questions_are_refused():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 501))).add_prefix("q")
    with pytest.raises(ClinriskError, match="501 questions, and the limit is 500"):
        guess(wide)
