import gzip
import io

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.base.notices import worded
from clinrisk.cli.messages import as_flag
from clinrisk.tables import chunks as chunks
from clinrisk.tables.write import write_csv
from tests.fixtures import FIXTURES
from tests.planted import SCHEMA, planted_table

ROWS = 3_000
MODEL = FIXTURES / "model-v1-logistic.clinrisk"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    for name, size in {"SMALLEST_FILE": 0, "CHUNK_ROWS": 500, "BLOCK_BYTES": 30_000}.items():
        monkeypatch.setattr(chunks, name, size)


def cohort():
    table = planted_table(ROWS, seed=3).round({"height": 2, "weight": 1, "age": 0})
    table = table.assign(note='says "fine",\nmostly').astype({"age": object})
    table.loc[[5, 1_400, 2_000, 2_900], "age"] = ["old", 300, "?", "ten"]
    table.loc[[7, 2_500], "smoker"] = ["Nevr", None]
    return table


def csv(table, **options):
    return table.to_csv(**{"index": False} | options).encode()


def late_decimal_comma():
    """Only the last rows show that 1.234 has a thousands separator, and so is no height."""
    table = cohort().assign(height="1.234", weight="70")
    table.loc[ROWS - 5 :, "weight"] = "70,5"
    return csv(table, sep=";")


def sorted_codes():
    """The first pieces hold only 1, which alone would pass for yes."""
    return cohort().assign(itch=np.where(np.arange(ROWS) < 2_000, 1, 2), age=50)


IN_PIECES = {
    "plain": lambda: csv(cohort()),
    "from Excel": lambda: (
        b"\xef\xbb\xbf" + csv(cohort(), sep=";", decimal=",", lineterminator="\r\n")
    ),
    "with an index": lambda: csv(cohort(), index=True),
    "compressed": lambda: gzip.compress(csv(cohort())),
    "a column absent": lambda: csv(cohort().drop(columns="ache")),
    "a late decimal comma": late_decimal_comma,
    "Parquet": lambda: sorted_codes().astype({"smoker": "category"}).to_parquet(),
}
WHOLE = {
    "a title": lambda: b"Clinic export\n\n" + csv(cohort()),
    "a total": lambda: csv(cohort()) + b"Total" + b"," * (cohort().shape[1] - 1) + b"\n",
    "a short last line": lambda: csv(cohort()) + b"Never,50\n",
    "a late accent": lambda: csv(cohort())[:-3] + b'\xe9"\n',
    "UTF-16": lambda: cohort().to_csv(index=False).encode("utf-16"),
}


@pytest.mark.parametrize("case", [*IN_PIECES, *WHOLE])
def test_predict_gives_what_the_whole_file_gives(case, run, tmp_path):
    path = tmp_path / "data"
    path.write_bytes((IN_PIECES | WHOLE)[case]())
    count = len(list(chunks.read_chunks(path, SCHEMA.columns, ignore).tables))
    assert (count > 2) == (case in IN_PIECES)

    warnings, expected = [], io.BytesIO()
    table = clinrisk.read_table(path, columns=SCHEMA.columns, notify=warnings.append)
    write_csv(clinrisk.load(MODEL).predict(table, notify=warnings.append), expected)
    status, out, err = run("predict", MODEL, path)
    assert status == 0
    found, wanted = pd.read_csv(io.StringIO(out)), pd.read_csv(io.BytesIO(expected.getvalue()))
    pd.testing.assert_frame_equal(found, wanted, atol=1e-6)
    *lines, count = err.splitlines()
    assert count.startswith("Rows with flags")
    lines = [line for line in lines if line.startswith("Warning: ")]
    assert sorted(lines) == sorted(f"Warning: {worded(line, as_flag)}" for line in warnings)


def test_a_code_is_judged_by_its_whole_column(run, tmp_path):
    question = {"name": "itch", "kind": "choice", "levels": ["No", "Yes"]}
    schema = SCHEMA.changed(questions=[question, SCHEMA.questions[1]])
    table = planted_table(600, seed=0).assign(itch=["No", "Yes"] * 300)
    clinrisk.train(table, schema=schema, model="logistic", notify=ignore).save(tmp_path / "m")
    (tmp_path / "data").write_bytes(csv(sorted_codes()))
    _, out, err = run("predict", tmp_path / "m", tmp_path / "data")
    assert "itch: 3,000 cells treated as unknown" in err
    assert set(pd.read_csv(io.StringIO(out))["answered"]) == {1}


def test_a_fault_at_the_end_is_refused_before_anything_is_written(run, tmp_path):
    (tmp_path / "data").write_bytes(csv(cohort()) + b"1," * 30 + b"1\n")
    status, out, err = run("predict", MODEL, tmp_path / "data")
    assert (status, out) == (2, "")
    assert "has 31 fields" in err
