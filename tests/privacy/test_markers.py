"""Nothing that one patient's cell, a title or a footer says leaves with a model."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.base.seals import is_sealed
from clinrisk.data.answers import read_answers
from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.data.rare_codes import sealed_schema
from clinrisk.models.upgrades import _without_quotation
from clinrisk.spec.schema import Schema
from clinrisk.training.validation.external import Validation
from clinrisk.workspace import database, models, queue
from tests.fixtures import FIXTURES
from tests.jobs.running import submit, work_here
from tests.planted import SCHEMA, planted_table

ROWS = 400
# Every planted text has the stem zqx, and every planted number is 73519 or 41.37.
OPTIONS = {
    "event": {"target": "ill", "positive": "Yes", "negative": ["No", "zqxill at home"]},
    "score": {"target": "score", "numeric": True},
    "forecast": {
        **{"target": "status", "positive": "Died", "time": "days", "horizon": 1000},
        "competing": ["Transplant", "zqxrival abroad"],
        "negative": ["Alive", "zqxstatus, moved away"],
    },
}


def marked_table(seed):
    rng = np.random.default_rng(seed)
    age = rng.normal(60, 10, ROWS).round()
    is_ill = rng.random(ROWS) < (age - 30) / 80

    def drawn(*values):
        return rng.choice(values, ROWS)

    table = pd.DataFrame(
        {
            "patient_id": [f"zqx{number}" for number in range(ROWS)],
            "name": [f"Zqx Zqxson{number}" for number in range(ROWS)],
            "notes": [f"zqxnote {number} was written at the visit" for number in range(ROWS)],
            "seen": drawn("2020-01-05", "2021-03-04"),
            "age": age,
            "glucose": rng.normal(6, 1, ROWS).round(2),
            "smoker": drawn("Never", "Former", "Current"),
            "stage": drawn("Stage 1", "Stage 2", "Stage 3"),
            "drugs": drawn("aspirin;statin", "statin", "aspirin", "insulin;aspirin"),
            **{f"pain___{place}": drawn(place, "") for place in ("head", "back")},
            "pain___other": "",
            "ward": drawn("North", "South"),
            "ill": np.where(is_ill, "Yes", "No"),
            "score": (age / 5 + rng.normal(size=ROWS)).round(1),
            "status": np.where(is_ill, drawn("Died", "Died", "Transplant"), "Alive"),
            "days": np.where(is_ill, rng.integers(1, 1000, ROWS), rng.integers(500, 2000, ROWS)),
        }
    ).astype(object)
    planted = {
        "seen": ["zqxseen"],
        "age": ["zqxage", 73519, "<41.37"],
        "glucose": [41.37, "zqxlab haemolysed"],
        "smoker": ["Other: zqxpipe"],
        "stage": ["2, says zqxson", "73519"],
        "drugs": ["aspirin;zqxdrug"],
        "pain___other": ["zqxknee"],
        "ward": ["zqxward"],
        "ill": ["zqxill at home"],
        "score": ["zqxscore"],
        "status": ["zqxstatus, moved away", "zqxrival abroad"],
        "days": ["zqxdays", 73519],
    }
    rows = iter(rng.permutation(np.arange(40, ROWS - 20)))
    for column, values in planted.items():
        for value in values:
            table.loc[next(rows), column] = value
    return table


def marked_file(path, seed):
    table = marked_table(seed)
    rows = [["Zqxtitle of the export"], [], list(table), *table.to_numpy().tolist()]
    rows += [[], ["Note: record 73519 zqxwithdrew consent"]]
    grid = pd.DataFrame([row + [""] * (table.shape[1] - len(row)) for row in rows])
    if path.suffix == ".csv":
        grid.to_csv(path, header=False, index=False)
        return path
    with pd.ExcelWriter(path) as workbook:
        grid.to_excel(workbook, sheet_name="Zqxsheet", header=False, index=False)
        grid.head(1).to_excel(workbook, sheet_name="Zqxcover", header=False, index=False)
    return path


def markers_in(content):
    """Digits count only as a whole number, since weights and libraries hold any run of digits."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return [
                found for name in archive.namelist() for found in markers_in(archive.read(name))
            ]
    # Runs of base64, such as fonts and weights, hold any three letters too.
    text = re.sub(r"[A-Za-z0-9+/]{40,}", " ", content.decode(errors="replace"))
    if content.startswith(b"\x89PNG"):
        return []
    text = re.sub(r' (d|points|transform|x|y|width|height)="[^"]*"', " ", text)
    return re.findall(r"(?i).{0,30}(?:zqx|(?<![\w.])(?:73,?519|41\.37)(?!\w)).{0,30}", text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "suffix"), [("event", ".xlsx"), ("score", ".csv"), ("forecast", ".csv")]
)
def test_no_marker_leaves_with_a_model(kind, suffix, tmp_path):
    data, out, shown = marked_file(tmp_path / f"data{suffix}", 0), tmp_path / "out", []
    out.mkdir()
    others = {"ill", "score", "status", "days"} - {OPTIONS[kind].get(k) for k in ("target", "time")}
    model = clinrisk.train(
        data,
        **OPTIONS[kind],
        model={"event": "logistic", "score": "ridge", "forecast": "cox"}[kind],
        drop=sorted(others),
        missing={"score": "zqxscore", "days": ["zqxdays", 73519], "glucose": "zqxlab haemolysed"},
        skip="patient_id=zqx7",
        subgroups=["ward", "smoker"],
        notify=shown.append,
    )
    assert any("zqxwithdrew" in warning for warning in shown)
    model.save(out / "model.clinrisk")
    model = clinrisk.load(out / "model.clinrisk")
    clinrisk.write_card(model, out / "card.html")
    for format in ("html", "fhir", "equation"):
        clinrisk.export(model, format, out / f"export.{format}")
    later = marked_file(tmp_path / f"later{suffix}", 1)
    clinrisk.write_validation(model, later, out / "validation.html", notify=ignore)
    if kind == "score":
        clinrisk.write_card(model, out / "card.zip")
    assert {file.name: markers_in(file.read_bytes()) for file in out.iterdir()} == {
        file.name: [] for file in out.iterdir()
    }

    # The stored schema reads the rare values as training did, and trains the same model again.
    assert model.evaluate(data, notify=ignore)["n"] == model.card.rows
    again = clinrisk.train(data, schema=model.schema, model=model.settings.model, notify=ignore)
    assert (again.schema, again.card.data_checksum) == (model.schema, model.card.data_checksum)


def test_an_older_file_keeps_its_codes_and_no_export_repeats_them_or_its_quotations(tmp_path):
    """The last release of format 2 trained this forecast on `marked_file`."""
    path = FIXTURES / "model-v2-quoting.clinrisk"
    model = clinrisk.load(path)
    assert len(markers_in(path.read_bytes())) > 8
    assert "zqxstatus, moved away" in model.schema.outcome.negative
    assert markers_in(model.card.model_dump_json().encode()) == []
    assert (
        "age: under 10 cells treated as unknown (unreadable or implausible)." in model.card.warnings
    )
    clinrisk.write_card(model, tmp_path / "card.html")
    for format in ("html", "fhir", "equation"):
        clinrisk.export(model, format, tmp_path / f"export.{format}")
    assert [found for file in tmp_path.glob("*.*") for found in markers_in(file.read_bytes())] == []


def test_no_marker_reaches_the_log_or_a_job_s_record():
    table = planted_table(300, 0).astype({"age": object})
    table.loc[5, "age"] = "zqxage"
    trained = work_here(submit(table))
    models.add_version(
        "planted", queue.job_model(trained.id), "admin", job=trained.id, publish=True
    )
    refused = [
        work_here(submit(table.assign(ill=["zqxill", *table["ill"][1:]]))),
        work_here(submit(table, filters=[{"column": "age", "comparison": "<", "keep": ["90"]}])),
        work_here(submit(table.assign(old="zqxscore"), compare=["old"])),
    ]
    assert [job.state for job in (trained, *refused)] == ["done", "failed", "failed", "failed"]
    kept = [trained.result, *(job.error for job in refused), *map(tuple, database.read_log())]
    assert markers_in(repr(kept).encode()) + markers_in(queue.job_model(trained.id)) == []


CODED = Schema.from_toml(b"""
[outcome]
column = "ill"
positive = ["Yes"]
negative = ["No", "Well, in Leeds"]
missing = ["Left the study", "999"]

[[questions]]
name = "job"
kind = "choice"
levels = ["Nurse", {label = "Other", codes = ["Lion tamer", "Clerk"]}]

[[questions]]
name = "dose"
kind = "number"
missing = ["412.7"]
recode = {"half a tablet" = 0.5}
""")
TABLE = pd.DataFrame(
    {
        "ill": ["Well, in Leeds", "Left the study", "999", *["Yes", "No"] * 10],
        "job": ["Lion tamer", "Nurse", "Nurse", *["Nurse", "Clerk"] * 10],
        "dose": ["half a tablet", "1", "1", "412.7", *["2"] * 19],
    }
)


def test_rare_codes_are_sealed_and_still_read():
    schema = sealed_schema(CODED, TABLE)
    assert not re.search("Leeds|study|Lion|412|tablet", schema.to_toml())
    assert [is_sealed(code) for code in schema.outcome.missing] == [True, False]
    assert schema.questions[0].levels[1].codes[1] == "Clerk"
    later = TABLE.assign(ill=TABLE["ill"].str.upper())
    plain, sealed = (read_cohort(Layout(each), later) for each in (CODED, schema))
    np.testing.assert_array_equal(sealed.answers, plain.answers)
    np.testing.assert_array_equal(sealed.outcome, plain.outcome)
    assert sealed.warnings() == plain.warnings()
    assert np.isnan(read_answers(Layout(schema), pd.DataFrame({"dose": [412.7]})).values).all()


def test_a_sealed_code_takes_no_other_value_and_its_salt_is_no_checksum_of_the_rows():
    schema = sealed_schema(CODED, TABLE)
    with pytest.raises(ClinriskError, match=r"rare value\)' for its absence, but holds 'Well'"):
        read_cohort(Layout(schema), TABLE.replace("Well, in Leeds", "Well"))
    assert sealed_schema(CODED, TABLE[:-1]).outcome.negative == schema.outcome.negative
    assert (
        sealed_schema(CODED.changed(title="Other"), TABLE).outcome.negative
        != schema.outcome.negative
    )


def test_dp_sgd_asks_before_it_stores_codes_that_were_sealed_by_counting():
    with pytest.raises(ClinriskError, match="sealed by counting"):
        clinrisk.train(TABLE, schema=sealed_schema(CODED, TABLE), model="logistic", dp_epsilon=3)


def test_the_words_of_a_patient_whose_row_has_gone_are_sealed_too():
    skipping = CODED.changed(filters=[{"column": "mrn", "skip": ["7654321"]}])
    assert "7654321" not in sealed_schema(skipping, TABLE).to_toml()
    assert "Leeds" not in sealed_schema(CODED.changed(origin="guessed"), TABLE[1:]).to_toml()


def test_one_patient_s_many_rows_make_no_knot_and_no_subgroup():
    table = planted_table(300, seed=0).assign(id=range(300), home="At home")
    visits = table.iloc[[0] * 40].assign(age=93.579, home="Leeds House")
    visits[SCHEMA.outcome.column] = table[SCHEMA.outcome.column].drop_duplicates().tolist() * 20
    table.loc[200:, "home"] = "In care"
    schema = SCHEMA.changed(patient_id="id", subgroups=["home"])
    model = clinrisk.train(
        pd.concat([table, visits]), schema=schema, model="logistic", notify=ignore
    )
    stored = model.card.model_dump_json() + model.encoder.model_dump_json()
    assert "At home" in stored and not re.search("Leeds|93.579", stored)


def test_a_private_model_is_not_recalibrated_to_its_training_file():
    table = planted_table(1_000, seed=0)
    model = clinrisk.train(table, schema=SCHEMA, model="logistic", dp_epsilon=8, notify=ignore)
    with pytest.raises(ClinriskError, match="data that the model was trained on"):
        Validation.of(model, table, None).recalibrated("our clinic")


def test_one_patient_s_many_rows_do_not_make_a_value_common():
    visits = pd.concat([TABLE.assign(id=TABLE.index)] * 12)
    assert is_sealed(sealed_schema(CODED.changed(patient_id="id"), visits).outcome.negative[1])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Skipped line 2, which holds units ('zqx'), not answers.", "holds units, not answers."),
        ("Line 9 holds only 'zqx', and was read as a patient.", "holds only one cell, and"),
        (
            "'hb' has a heap of values apart from the rest: 4 rows near 41.37, where the others "
            'are near 6. If that is a code or a cap, declare it: --missing "hb=41.37".',
            "apart from the rest: under 10 rows.",
        ),
        (
            "In recalibration: 'hb' is -9 or 73519 in 12 rows, apart from its other values, so "
            'that may be a missing code. If so, declare it: --missing "hb=73519".',
            "'hb' is an extreme number in 12 rows, apart from",
        ),
        (
            "'days' is 73519 in 1 row, far beyond the rest, and was taken as a time. If it means "
            'unknown, declare it with --missing "days=73519".',
            "'days' is an extreme number in under 10 rows, far",
        ),
        ("31 rows left out: 'site' is not 'North'.", "31 rows left out: 'site' is not 'North'."),
    ],
)
def test_each_older_warning_loses_its_quotation(old, new):
    assert new in (upgraded := _without_quotation(old))
    assert markers_in(upgraded.encode()) == []
