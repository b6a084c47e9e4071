import io
import os
import random
import zipfile
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from clinrisk import ClinriskError, read_table
from clinrisk.base.errors import ignore
from clinrisk.tables import chunks
from tests.tables.reading import read, sheet
from tests.tables.test_read import CSV, SAVED_AS, zipped
from tests.tables.test_workbooks import ODS_HEADER, ods, ods_cell, ods_row

TABLE = pd.DataFrame({"age": [61.0, 7, 45], "seen": pd.to_datetime(["2020-01-31"] * 3).date})
FILES = {way: SAVED_AS[way] for way in ("gzip", "bzip2", "xz", "zip", "parquet")} | {
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "xlsx": sheet([["a", "b"], [1, 0.5], [2, 0.6]], merged=["A2:A3"], formats={"B2": "0%"}),
    "ods": ods(ODS_HEADER + ods_row(ods_cell(7), ods_cell(0.65, "percentage"), repeated=2)),
}
WRITERS = {
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


def content_of(way, tmp_path):
    if way in FILES:
        return FILES[way]
    WRITERS[way](TABLE, str(tmp_path / "file"))
    return (tmp_path / "file").read_bytes()


def with_a_byte_changed(content, rng):
    position = rng.randrange(len(content))
    return content[:position] + bytes([rng.randrange(256)]) + content[position + 1 :]


def count_refusals(contents):
    """Any other error fails the test."""
    refusals = 0
    for content in contents:
        try:
            read(content)
        except ClinriskError as error:
            refusals += "damaged" in str(error)
    return refusals


@pytest.mark.parametrize("way", [*FILES, *WRITERS])
def test_a_file_that_is_cut_short_is_called_damaged(way, tmp_path):
    content = content_of(way, tmp_path)
    assert count_refusals(content[:end] for end in range(20, len(content), len(content) // 20))


# A changed byte can crash ReadStat's SPSS reader, past any `except`.
@pytest.mark.parametrize("way", sorted({*FILES, *WRITERS} - {"sav"}))
def test_a_changed_byte_gives_a_table_or_a_refusal(way, tmp_path):
    content, rng = content_of(way, tmp_path), random.Random(0)
    assert count_refusals(with_a_byte_changed(content, rng) for _ in range(60))


def test_no_changed_byte_in_a_parquet_footer_ends_the_process():
    pq.write_table(pa.table({"age": [61.0, None]}), file := io.BytesIO(), store_schema=False)
    content = file.getvalue()
    footer = range(len(content) - 8 - int.from_bytes(content[-8:-4], "little"), len(content))
    assert count_refusals(content[:at] + b"\0" + content[at + 1 :] for at in footer)


@pytest.mark.parametrize("way", ["xlsx", "ods"])
def test_a_workbook_with_a_broken_part_gives_a_table_or_a_refusal(way):
    archive, rng = zipfile.ZipFile(io.BytesIO(FILES[way])), random.Random(0)
    parts = {name: archive.read(name) for name in archive.namelist()}
    assert count_refusals(
        zipped(**parts | {name: with_a_byte_changed(parts[name], rng)}) for name in [*parts] * 8
    )


def test_a_zip_whose_size_cant_be_checked_is_refused():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("table.csv", CSV)
    with pytest.raises(ClinriskError, match="Unpack it"):
        read_table(file)


def test_a_zip_with_a_password_is_refused():
    content = bytearray(FILES["zip"])
    content[content.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(ClinriskError, match="password required"):
        read(bytes(content))


def test_a_pipe_or_a_text_file_is_not_called_damaged():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as pipe, os.fdopen(writing, "wb"):
        for source in (pipe, io.StringIO(CSV)):
            with pytest.raises(ClinriskError, match="a path or a file opened as binary"):
                read_table(source)


@pytest.mark.parametrize(
    ("function", "read_file"),
    [
        ("read.convert_columns", read_table),
        ("chunks._add_value_counts", partial(chunks.read_chunks, columns=["age"], notify=ignore)),
    ],
)
def test_a_bug_surfaces_as_itself(function, read_file, tmp_path, monkeypatch):
    pd.concat([TABLE] * 200).to_csv(tmp_path / "d.csv", index=False)
    monkeypatch.setattr(chunks, "SMALLEST_FILE", 0)
    monkeypatch.setattr(f"clinrisk.tables.{function}", lambda *_, **__: {}["a bug"])
    with pytest.raises(KeyError, match="a bug"):
        read_file(tmp_path / "d.csv")
