import json

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.data.answers import read_answers
from clinrisk.data.layout import Layout
from clinrisk.workspace.catalog import load_schema
from tests.planted import planted_table


@pytest.fixture
def inspect(run):
    def report(*arguments):
        status, out, err = run("inspect", *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return report


def test_a_written_schema_trains_once_its_event_is_chosen(run, inspect, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = planted_table(900, seed=0).assign(id=range(900), arm=np.resize(["a", "b", "b"], 900))
    table.assign(ill=table["ill"].map({"Yes": 2, "No": 1})).to_csv("d.csv", index=False)
    report = inspect("d.csv", "--target", "ill", "--skip", "arm=a", "--write-schema", "s.toml")
    assert (report["rows"], report["rows_used"]) == (900, 600)
    assert {"name": "id", "reason": "the patient id"} in report["excluded"]
    assert "which value" in report["warnings"][0]

    train = ("train", "d.csv", "--schema", "s.toml", "--model", "logistic", "--out", "m")
    assert run(*train)[0] == 2
    status, _, err = run(*train, "--positive", "2")
    assert (status, "The event is '2', against '1'" in err) == (0, True)
    assert clinrisk.load("m").card.rows == 600


def test_every_real_table_opens(real_data, inspect):
    paths = [path for path in real_data.rglob("*.*") if path.suffix not in (".md", ".html")]
    assert len(paths) > 20
    for path in paths:
        assert inspect(path)["features"], path


@pytest.mark.parametrize(
    ("arguments", "leaks"),
    [
        ("skin_lesions.csv --target diagnostic", {"biopsed", "smoke"}),
        (
            "skin_lesions.csv --target diagnostic --positive BCC --positive SCC --positive MEL",
            {"biopsed", "smoke"},
        ),
        ("cervical_cancer.csv --target Biopsy", {"Hinselmann", "Schiller", "Cytology"}),
        ("pima.csv --target diabetes_5y", set()),
        ("brfss2022_train.parquet --target HeartDisease", set()),
    ],
)
def test_real_leaks_are_found_and_no_others(arguments, leaks, real_data, inspect):
    file, *flags = arguments.split()
    warnings = inspect(real_data / file, *flags)["warnings"]
    assert leaks <= {warning.split("'")[1] for warning in warnings if "leakage" in warning}
    assert bool(warnings) == bool(leaks)


def test_the_raw_brfss_schema_agrees_with_the_decoded_extract(real_data):
    layout = Layout(load_schema("brfss2022-raw"))
    answers = read_answers(layout, clinrisk.read_table(real_data / "brfss2022_coded.csv.gz"))
    assert (len(layout.schema.questions), len(answers.absent), answers.problems) == (48, 34, [])
    decoded = pd.read_parquet(real_data / "brfss2022_train.parquet")
    # The extract is of complete cases, so its shares are near the survey's, not equal to them.
    for item in layout.asked:
        if item.column not in answers.absent:
            ours = pd.Series(answers.values[:, item.index]).value_counts(normalize=True)
            theirs = decoded[item.question.name].value_counts(normalize=True)
            np.testing.assert_allclose(ours, theirs, atol=0.04, err_msg=item.column)
            ours.index = [item.categories[int(level)] for level in ours.index]
            for label in set(ours.index) & set(theirs.index):
                assert ours[label] == pytest.approx(theirs[label], abs=0.04), item.column


def test_a_refusal_comes_with_the_readers_notes(run, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as workbook:
        pd.DataFrame({"ill": [0, 1]}).to_excel(workbook, sheet_name="patients", index=False)
        pd.DataFrame({"code": range(9), "n": 1}).to_excel(workbook, sheet_name="key", index=False)
    status, _, said = run("inspect", tmp_path / "two.xlsx", "--target", "ill")
    assert status == 2 and "(--sheet" in said
