import numpy as np
import pandas as pd
import pytest

from clinrisk.base import cells
from clinrisk.data.answers import read_answers
from clinrisk.data.headers import Headers
from clinrisk.data.layout import Layout
from clinrisk.spec.schema import Checkboxes, Choice, Number
from clinrisk.workspace.catalog import load_schema
from tests.planted import SCHEMA

nan = np.nan
WEIGHT = Number(name="x", unit="kg", min=20, max=300)
HEIGHT = Number(name="x", unit="m", min=1, max=2.4)


def read(question, *column):
    table = pd.DataFrame({question.name: column})
    answers = read_answers(Layout(SCHEMA.changed(questions=[question])), table)
    return answers.values.squeeze(axis=1) if answers.values.shape[1] == 1 else answers.values, list(
        answers.flags()
    )


@pytest.mark.parametrize(
    ("question", "cell", "expected", "flag"),
    [
        (WEIGHT, "132 lb", 59.874, ""),
        (WEIGHT, "61,5 kg", 61.5, ""),
        (WEIGHT, "11 st 4 lb", 71.668, ""),
        (WEIGHT, "1.78E+02", 178, ""),
        (WEIGHT, "Unknown", nan, ""),
        (WEIGHT, "–", nan, ""),
        (WEIGHT, "--", nan, ""),
        (WEIGHT, "> 89", 89, "x: '> 89' was read as 89 kg"),
        (WEIGHT, "≥400 lb", 181.437, "x: '≥400 lb' was read as 181.44 kg"),
        (WEIGHT, ">500", 300, "x: '>500' was read as 300 kg"),
        (WEIGHT, "<500", nan, "x: <500 is implausible, expected 20 to 300 kg"),
        (WEIGHT, "900 lb", nan, "x: 900 lb (408.23 kg) is implausible, expected 20 to 300 kg"),
        (WEIGHT, "80 cm", nan, "x: '80 cm' can't be converted to kg"),
        (HEIGHT, "5'10\"", 1.778, ""),
        (HEIGHT, "5’ 10”", 1.778, ""),
        (HEIGHT, "5 ft 13 in", nan, "x: '5 ft 13 in' can't be converted to m"),
        (HEIGHT.changed(scale=0.01), "178 cm", 1.78, ""),
        (
            HEIGHT.changed(scale=0.01),
            "17",
            nan,
            "x: 17 (0.17 m) is implausible, expected 1 to 2.4 m",
        ),
        (Number(name="x"), "65%", 65, ""),
        (Number(name="x", unit="% predicted"), "65 %", 65, ""),
        (Number(name="weight_kg"), "132 lb", 59.874, ""),
        (
            Number(name="x", max=1e300),
            "1e299",
            nan,
            "x: 1e+299 is implausible, expected at most 1e+18",
        ),
    ],
)
def test_a_number_is_converted_read_at_its_limit_or_flagged(question, cell, expected, flag):
    values, flags = read(question, cell)
    assert (values[0], flags[0]) == (pytest.approx(expected, abs=1e-3, nan_ok=True), flag)


def test_a_unit_is_not_assumed_for_a_question_without_one():
    values, flags = read(Number(name="weight"), *(f"{n} lb" for n in range(130, 150)))
    assert np.isnan(values).all()
    assert all("the question has none" in flag for flag in flags)


def labels_read(question, *column):
    values, flags = read(question, *column)
    return [
        ("?" if flag else None) if np.isnan(value) else question.levels[int(value)].label
        for value, flag in zip(values, flags, strict=True)
    ]


def test_a_level_matches_whatever_its_dash_accents_or_quotes():
    question = Choice(name="x", levels=["Pré–diabète", "Crohn’s", "≥ 3 fois"])
    found = labels_read(question, "pre-diabete", "Crohn's", ">=3 fois", "Unknown", "-")
    assert found == ["Pré–diabète", "Crohn’s", "≥ 3 fois", None, "?"]


def test_a_loose_match_that_fits_two_levels_is_none():
    question = Choice(name="x", levels=["côté", "côte", "Unknown"])
    assert labels_read(question, "côte", "cote", "unknown") == ["côte", "?", "Unknown"]


def test_signs_stay_apart():
    signs = ["-", "+", "++", "+/-", "-1", "1", "1+"]
    assert len(set(map(cells.key, signs))) == len(set(map(cells.loose_key, signs))) == len(signs)
    assert labels_read(Choice(name="x", levels=signs), *signs, "−") == [*signs, "-"]


def test_zeros_tell_codes_apart_only_where_the_levels_differ_by_them():
    codes = ["01882", "1882", "250.10", "250.1", "1"]
    question = Choice(name="x", levels=codes, exact_codes=True)
    assert labels_read(question, *codes, "1.0", "01") == [*codes, "1", "1"]
    assert labels_read(question, 250.1, 1882.0) == ["?", "1882"]


def test_an_unlisted_code_is_pooled_with_a_flag():
    levels = ["250.1", "428", {"label": "Other", "catch_all": True}]
    values, flags = read(Choice(name="x", levels=levels, exact_codes=True), "250.10", "428.0")
    assert values.tolist() == [2, 1]
    assert flags == ["x: '250.10' is not a listed answer, and counts as 'Other'", ""]


@pytest.mark.parametrize(
    ("model", "bands"), [("heart", ["25–29", "55–59"]), ("heart-short", ["18–29", "55–59"])]
)
def test_an_age_finds_its_band_in_the_shipped_questionnaires(model, bands):
    question = load_schema(model).question("AgeCategory")
    young, middle = bands
    found = labels_read(question, "25-29", "29.9", "57", "57 years", "85+", "Unknown", "7", "999")
    assert found == [young, young, middle, middle, "80 or older", None, "?", "?"]


@pytest.mark.parametrize(
    ("levels", "column", "expected"),
    [
        (["Under 55", "55 to 64", "Over 64"], ["54.9", "55", "64", "65", "-3"], [0, 1, 1, 2, nan]),
        (["<18.5", "18.5-24.9", "≥25"], ["18.5", "24,95", "<17", "<20"], [1, 1, 0, nan]),
        (["20-30", "30-40"], ["29", "30"], [0, nan]),
        (["0", "1", "2+"], ["5", "0.5"], [2, nan]),
        (["<60 kg", "60–80 kg", ">80 kg"], ["150 lb", "70 cm"], [1, nan]),
        (["Under 10,000", "10,000 or more"], ["25000", "25.000"], [1, nan]),
        (["Under 6 months", "1–2 years"], ["1"], [nan]),
        (["None", "1 to 5", "6 or more, but not all"], ["3"], [nan]),
    ],
)
def test_a_number_takes_the_one_band_that_holds_it(levels, column, expected):
    np.testing.assert_equal(read(Choice(name="x", levels=levels), *column)[0], expected)


def test_a_code_of_the_file_wins_over_a_band():
    levels = [{"label": "0–4", "codes": ["1"]}, {"label": "5–9", "codes": ["2"]}]
    assert labels_read(Choice(name="x", levels=levels), "2", "3") == ["5–9", "0–4"]


def test_a_limit_at_a_cut_takes_the_band_on_its_own_side():
    question = Choice(name="x", levels=["Low", "Mid–high"], bands={"cuts": [55]})
    assert labels_read(question, "<55", "55", "mid-high") == ["Low", "Mid–high", "Mid–high"]


def test_options_may_be_listed_by_their_labels():
    options = [{"name": "a", "label": "Gout, lupus"}, {"name": "b", "label": "Stroke"}]
    values, flags = read(
        Checkboxes(name="x", options=options), "stroke, Gout, lupus", "None of these", "Unknown"
    )
    np.testing.assert_equal(values, [[1, 1], [0, 0], [nan, nan]])
    assert not any(flags)


def test_a_column_may_be_headed_by_its_label_unless_that_is_ambiguous():
    questions = [
        WEIGHT.changed(name="w", label="Poids mesuré"),
        Number(name="a", label="Score"),
        Number(name="b", label="Score"),
    ]
    schema = SCHEMA.changed(questions=questions)
    table = pd.DataFrame({"poids mesure (lb)": ["132", "70 kg"], "Score": [1, 2]})
    answers = read_answers(Layout(schema), Headers(schema).named(table))
    np.testing.assert_allclose(answers.values[:, 0], [59.874, 70], atol=1e-3)
    assert answers.absent == ["a", "b"]
