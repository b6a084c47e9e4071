import numpy as np
import pandas as pd
import pyreadstat
import pytest

from clinrisk import read_table
from clinrisk.base.notices import worded
from clinrisk.cli.messages import as_flag
from clinrisk.spec.schema import Schema
from tests.data.infer.guessing import export, inspected, labels, read

RNG = np.random.default_rng(2)


def guess(rows=240, **columns):
    return inspected(export(columns, rows=rows)).schema


@pytest.mark.parametrize(
    ("name", "seen", "possible", "impossible"),
    [
        ("nodes", [0] * 20 + [*range(35)], [51, 100], [-1]),
        ("sodium", range(132, 147), [108, 175], [14, 1400]),
        ("height", np.linspace(1.45, 1.98, 40).round(2), [1.2, 2.2], [175]),
        ("stature", range(150, 196), [110, 220], [1.75]),
        ("age", [*range(30, 90), 300], [8, 104], [300]),
        ("temp", np.linspace(35.5, 40, 40).round(1), [28, 43], [98.6]),
    ],
)
def test_only_an_impossible_number_is_unknown(name, seen, possible, impossible):
    schema = guess(**{name: list(seen)})
    values, _ = read(schema, name, {name: possible + impossible})
    assert np.isnan(values[:, 0]).tolist() == [False] * len(possible) + [True] * len(impossible)


@pytest.mark.parametrize(
    ("rest", "heap", "expected"),
    [
        (RNG.normal(37, 0.7, 160).round(1), RNG.normal(98.6, 1.3, 80).round(1), "another unit"),
        (RNG.integers(30, 90, 220), [300] * 20, '--missing "x=300"'),
        (RNG.normal(10, 2, 220).round(1), [-95, -96, -98, -99] * 5, '--missing "x=-96"'),
        (RNG.integers(0, 2, 220), [-96, -99] * 10, '--missing "x=-96"'),
    ],
)
def test_a_heap_apart_from_the_rest_is_warned_of(rest, heap, expected):
    warnings = inspected(export({"x": [*rest, *heap]})).warnings
    assert any("'x'" in warning and expected in worded(warning, as_flag) for warning in warnings)


@pytest.mark.parametrize(
    "values",
    [[0] * 200 + [*range(1, 15)] * 2, RNG.lognormal(2, 1.5, 240).round(1)],
    ids=["count", "skewed"],
)
def test_an_honest_shape_is_not_warned_of(values):
    assert not [w for w in inspected(export({"x": values})).warnings if "apart" in w]


def test_a_name_alone_leaves_no_column_out():
    schema = guess(
        ward_id=range(101, 126),
        drug_name=[f"drug {letter * 3}" for letter in "abcdefgh"],
        phone_calls=range(12),
        admission_cost=RNG.lognormal(10, 1, 240).round(),
    )
    assert [q.kind for q in schema.questions[:4]] == ["choice", "choice", "number", "number"]
    assert not schema.excluded


@pytest.mark.parametrize("name", ["case_nbr", "chart_no"])
def test_a_nearly_unique_number_is_the_patient_id_if_it_repeats(name):
    assert guess(**{name: RNG.integers(1_000, 90_000_000, 200)}).patient_id == name


def test_every_zero_of_a_diagnosis_code_counts():
    codes = ["018.82", "038.9", "188.2", "250.1", "250.10", "38.9", "428.0", "486"]
    schema = Schema.from_toml(guess(icd9=codes).to_toml().encode())
    listed = labels(schema.question("icd9"))
    assert sorted(listed) == codes
    assert [listed[int(n)] for n in read(schema, "icd9", {"icd9": codes})[0].ravel()] == codes


def test_an_accent_left_off_makes_no_second_level():
    assert labels(guess(fuma=["Sí", "Sí", "Si", "No"]).question("fuma")) == ["No", "Sí"]


@pytest.mark.parametrize("name", ["diag_1", "reason"])
def test_hundreds_of_codes_are_a_choice_with_the_rare_ones_pooled(name):
    common, rare = ["250.01", "428", "V57", "E888"], [str(code) for code in range(500, 900)]
    schema = guess(rows=1_200, **{name: common * 200 + rare})
    assert sorted(labels(schema.question(name))) == sorted([*common, "Other"])
    assert "777" not in schema.to_toml()
    values, flags = read(schema, name, {name: ["777", "250.02"]})
    assert values.ravel().tolist() == [4, 4]
    assert "counts as 'Other'" in flags[0]


def test_own_words_are_one_level_but_a_misspelling_is_flagged():
    own = [f"Other: secret {word}" for word in ("clinic", "farm", "farm", "shop")]
    schema = guess(job=["Employed", "Retired"] * 118 + own)
    assert labels(schema.question("job")) == ["Employed", "Retired", "Other"]
    assert "secret" not in schema.to_toml()
    values, flags = read(schema, "job", {"job": ["Astronaut", "Retierd"]})
    np.testing.assert_equal(values.ravel(), [2, np.nan])
    assert "Retired" in flags[1]


def test_one_patients_answer_is_pooled_however_many_rows_they_have():
    schema = guess(patient_id=np.arange(240) // 4, job=["Spy"] * 4 + ["Cook", "Nurse"] * 118)
    assert labels(schema.question("job")) == ["Cook", "Nurse", "Other"]


def test_the_rare_end_of_a_scale_is_kept():
    schema = guess(stage=["I", "II", "III"] * 79 + ["IV", "I", "I"])
    assert labels(schema.question("stage")) == ["I", "II", "III", "IV"]


def test_a_pair_of_numbers_gets_advice():
    assert "split" in guess(bp=[f"{n}/{n - 45}" for n in range(105, 170)]).excluded["bp"]


@pytest.mark.parametrize("scale", [["-", "+", "++", "+++"], ["-", "trace", "1+", "2+"]])
def test_a_dash_beside_a_plus_is_a_level(scale):
    schema = guess(protein=scale[::-1])
    assert labels(schema.question("protein")) == scale
    assert read(schema, "protein", {"protein": ["-"]})[0].item() == 0


@pytest.mark.parametrize("tick", ["x", 1, "Yes"])
def test_ticks_and_blanks_are_yes_and_no(tick):
    found = inspected(export({"smoker": [tick, None, None]}))
    assert found.cohort.answers[:3, 0].tolist() == [1, 0, 0]
    assert "blank was taken as no" in " ".join(found.warnings)


def test_partial_labels_follow_their_codes(tmp_path):
    table = pd.DataFrame({"health": np.resize([3.0, 5, 1, 2, 4], 100), "y": [0, 1] * 50})
    ends = {"health": {1: "Poor", 5: "Excellent"}}
    pyreadstat.write_sav(table, str(tmp_path / "f.sav"), variable_value_labels=ends)
    schema = inspected(read_table(tmp_path / "f.sav")).schema
    assert labels(schema.question("health")) == ["Poor", "2", "3", "4", "Excellent"]


@pytest.mark.parametrize("unit", ["kg", "%"])
def test_a_number_records_the_unit_that_it_carried(unit):
    question = guess(x=[*(f"{n} {unit}" for n in range(50, 90)), "Unknown"]).question("x")
    assert (question.kind, question.unit) == ("number", unit)
