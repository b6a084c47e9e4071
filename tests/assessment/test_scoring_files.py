import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.report.entry_units import UnitChoice
from clinrisk.spec.schema import Schema
from clinrisk.tables import chunks
from clinrisk.ui.clinic.draft import Draft
from tests.generated_patients import patient_result

SCHEMA = Schema.model_validate(
    {
        "outcome": {"column": "event", "positive": ["1"], "negative": ["0"]},
        "questions": [
            {"name": "weight", "kind": "number", "unit": "kg", "min": 20, "max": 300},
            {"name": "crp", "kind": "number", "min": 0, "max": 5000, "missing": ["999"]},
            {"name": "age", "kind": "choice", "levels": ["Under 50", "50–69", "70 or older"]},
            {
                "name": "dx",
                "kind": "choice",
                "levels": ["250.1", "250.10", "01882", "1882", "V10"],
                "exact_codes": True,
            },
            {
                "name": "signs",
                "kind": "checkboxes",
                "separators": ",",
                "options": [{"name": "1"}, {"name": "2"}, {"name": "3"}],
            },
        ],
    }
)
SPELLINGS = {
    "weight": ["82", "82.50", "132 lb", "70 kg", "61,5 kg", "1.78E+02", "5", "heavy", "80 cm", "-"],
    "crp": ["7", "007", "<5", "> 200", "1,234", "1,234.5", "1,3", "999", "65%", "1e999", "4 mg/L"],
    "age": ["57", "57.0", "50-69", "Under 50", "80", "300", "Unknown", "old"],
    "dx": ["250.1", "250.10", "01882", "1882", "V10", "1882.0", "42"],
    "signs": ["1", "1,3", "2,3", "3,1", "1,2,3", "none", "4"],
}


CASES = [("75", "1882"), ("400 lb", "1882"), ("200", "1882"), ("75", "V10")]


@pytest.fixture(scope="module")
def model():
    random, rows = np.random.default_rng(0), 400
    weight = random.normal(75, 10, rows).round()
    table = {
        "weight": weight,
        "crp": random.gamma(3, 4, rows).round(1),
        "age": random.choice(["Under 50", "50–69", "70 or older"], rows),
        "dx": ["V10"] * 4 + list(random.choice(["250.1", "250.10", "01882", "1882"], rows - 4)),
        "signs": random.choice(["1", "2,3", "1,3", "none"], rows),
        "event": (weight + random.normal(0, 10, rows) > 80).astype(int),
    }
    return clinrisk.train(pd.DataFrame(table), schema=SCHEMA, model="logistic", notify=ignore)


@pytest.fixture
def model_file(model, tmp_path):
    model.save(tmp_path / "model.clinrisk")
    return tmp_path / "model.clinrisk"


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_patient_is_scored_alike_alone_and_among_any_others(model_file, tmp_path, run, seed):
    random = np.random.default_rng(seed)

    def scored(patients):
        # The decimal mark is given, since a file may settle it from other rows.
        path = write(tmp_path / "patients.csv", patients)
        return rows_of(run("predict", model_file, path, "--decimal", "point", "--with", "id")[1])

    for _ in range(6):
        # Few spellings to a file make columns that are all numbers, or all in one unit.
        pools = {
            name: random.choice([*own, ""], random.integers(1, 5))
            for name, own in SPELLINGS.items()
        }
        patients = [
            {"id": f"{n:03}", **{name: random.choice(pool) for name, pool in pools.items()}}
            for n in range(random.integers(2, 40))
        ]
        for patient in patients[12:]:
            patient["weight"] = f"{random.integers(100, 200)} lb"
        together = scored(patients)
        assert [row["id"] for row in together] == [patient["id"] for patient in patients]
        for position in random.permutation(len(patients))[:5]:
            (alone,), among = scored([patients[position]]), together[position]
            assert float(alone.pop("risk")) == pytest.approx(float(among.pop("risk")), abs=1e-6)
            assert alone == among


def test_a_file_is_flagged_for_all_that_the_form_warns_of(model, tmp_path):
    path = write(tmp_path / "new.csv", [{"weight": w, "dx": d} for w, d in CASES])
    notes = []
    results = model.predict(path, notify=notes.append)
    edge = model.encoder.scales[0].knots[-1]
    beyond = f"is beyond nearly all of the training data, and counts as {edge:g} kg"
    assert list(results["flags"]) == [
        "",
        f"weight: 400 lb (181.44 kg) {beyond}",
        f"weight: 200 {beyond}",
        "dx: under 10 people in the training data gave the answer 'V10'",
    ]
    assert results["risk"][1] == pytest.approx(results["risk"][2])
    assert results["risk"][1] > results["risk"][0]
    assert not any("training data" in note for note in notes)
    assert model.explain(path, 4, notify=ignore)["notes"] == [results["flags"][3]]


def test_the_form_warns_in_the_unit_that_was_typed(model):
    row = model.layout.blank()[0]
    row[0], describe = 181.437, Draft(model.layout, UnitChoice(us=True)).describe
    (note,) = replace(patient_result(model, row), describe=describe).unusual_answers
    assert note.startswith("weight: 400 lb. That is beyond")
    assert note.endswith(" lb.")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("ids", [["007", "12", "8"], ["1.50", "2", "1e3"], ["NA", "1,234", "+5"]])
def test_an_id_is_copied_as_written(model_file, tmp_path, run, monkeypatch, streamed, ids):
    if streamed:
        monkeypatch.setattr(chunks, "SMALLEST_FILE", 0)
        monkeypatch.setattr(chunks, "read_table", None)
    patients = [{"ID": id_, "risk": "0.10", "weight": 70} for id_ in ids * 100]
    patients[-1]["weight"] = 5
    path = write(tmp_path / "new.csv", patients)
    _, out, err = run("predict", model_file, path, "--with", "id", "--with", "risk")
    header, *rows = csv.reader(io.StringIO(out))
    assert header[:4] == ["risk", "answered", "flags", "ID"]
    assert [row[3:] for row in rows] == [[id_, "0.10"] for id_ in ids * 100]
    assert f"its copy is '{header[4]}'" in err
    assert "Rows with flags: 1 of 300." in err


def test_a_column_to_copy_must_exist(model):
    with pytest.raises(ClinriskError, match="no column 'id' to copy"):
        model.predict(pd.DataFrame({"weight": [70]}), with_columns="id", notify=ignore)


@pytest.mark.parametrize("method", ["predict", "evaluate", "explain"])
@pytest.mark.parametrize("patients", [None, {"weight": 70}, [[70]], pd.Series([70]), "absent.csv"])
def test_anything_but_a_table_or_its_path_is_refused(model, method, patients):
    with pytest.raises(ClinriskError, match=r"DataFrame or a file's path|absent\.csv"):
        getattr(model, method)(patients)


def test_evaluate_takes_a_path(model, tmp_path):
    patients = [{"weight": f"{130 + n} lb", "event": int(n >= 30)} for n in range(60)]
    report = model.evaluate(write(tmp_path / "new.csv", patients), notify=ignore)
    assert (report["n"], report["auroc"]) == (60, 1)


@pytest.mark.parametrize(("unit", "odd"), [("%", "Unknown"), ("%", "not done"), (" kg", "Unknown")])
def test_a_column_with_a_unit_and_an_odd_cell_trains_as_a_number(tmp_path, unit, odd):
    random = np.random.default_rng(0)
    patients = [{"x": f"{random.integers(40, 70)}{unit}", "event": n % 2} for n in range(80)]
    patients[5]["x"] = odd
    path = write(tmp_path / "cohort.csv", patients)
    trained = clinrisk.train(path, "event", model="logistic", notify=ignore)
    question = trained.schema.question("x")
    assert (question.kind, question.unit) == ("number", unit.strip())
    assert list(np.flatnonzero(trained.predict(path, notify=ignore)["answered"] == 0)) == [5]
