import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinrisk import ClinriskError, read_table
from clinrisk.tables.formats import limits
from tests.tables.reading import read

CLEAN = pd.DataFrame(
    {
        "creatinine µmol/L": [70.5, 0.435, np.nan, 1234.25],
        "âge": [61, 7, 45, 30],
        "freckles": ["None", "Few, faint", "Many", None],
    }
)
CSV = CLEAN.to_csv(index=False)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook():
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame({"About": ["An export"]}).to_excel(writer, sheet_name="Notes", index=False)
        CLEAN.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
        writer.sheets["Data"]["A1"] = "Clinic export"
    return buffer.getvalue()


SAVED_AS = {
    "csv": CSV,
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands separators": CSV.replace("1234.25", '"1,234.25"'),
    "pipes": CLEAN.to_csv(index=False, sep="|"),
    "spaces": CLEAN.to_csv(index=False, sep=" ", na_rep="."),
    "spaces after commas": CSV.replace(",", ", ").replace(",  ", ", "),
    "separator hint": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "windows-1252": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r").encode("mac_roman"),
    "utf-8 with a mark": CSV.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-le"),
    "title and empty rows": "Clinic export, March\n\n" + CSV + ",,\n,,\n\n",
    "padded title": "Clinic export,,\n,,\n" + CSV,
    "footnote": CSV + "\nSource: the clinic's own records\n",
    "trailing separators": CSV.replace("\n", ",\n"),
    "missing marks": CLEAN.to_csv(index=False, na_rep="NULL"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": zipped(table=CSV),
    "parquet": CLEAN.to_parquet(),
    "excel": workbook(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(way):
    pd.testing.assert_frame_equal(read(SAVED_AS[way])[0], CLEAN)


def test_another_script_is_detected_and_the_guess_is_told():
    text = "возраст;курение\n61;никогда не курил\n45;курит ежедневно\n"
    table, notes = read(text.encode("cp1251"))
    assert (list(table), "cp1251" in notes) == (["возраст", "курение"], True)


@pytest.mark.parametrize(
    "start",
    ["id,name\n" + "1,Smith\n" * 100_000, "id,name\n1,a\x01\x02b\n"],
    ids=["a late accent", "control characters"],
)
def test_utf8_is_detected(start):
    table, notes = read(start + "2,José\n")
    assert (table["name"].iloc[-1], notes) == ("José", "")


def test_text_that_looks_binary_is_refused_until_its_encoding_is_given():
    text = "id,name\n1,a\x01\x02b\n"
    with pytest.raises(ClinriskError, match='encoding="utf-8"'):
        read(text)
    assert read(text, encoding="utf-8")[0]["name"][0] == "a\x01\x02b"


def test_a_late_accent_in_a_code_page_is_read_and_reported():
    table, notes = read(("id,name\n" + "1,Smith\n" * 100_000 + "2,José\n").encode("cp1252"))
    assert (table["name"].iloc[-1], "cp1252" in notes) == ("José", True)


def test_a_given_encoding_is_used_or_refused():
    content = "id,name\n1,Þór\n".encode("cp861")
    table, notes = read(content, encoding="cp861")
    assert (table["name"][0], notes) == ("Þór", "")
    with pytest.raises(ClinriskError, match="not text in utf-8"):
        read(content, encoding="utf-8")


def test_an_xpt_file_in_a_code_page_needs_its_encoding(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"NAME": ["Jos#", "Ann"]}), str(tmp_path / "f"))
    content = (tmp_path / "f").read_bytes().replace(b"Jos#", b"Jos\xe9")
    with pytest.raises(ClinriskError, match=r'not text in UTF-8.*encoding="cp1252"'):
        read(content)
    assert read(content, encoding="cp1252")[0]["NAME"][0] == "José"


def test_one_decimal_comma_is_enough():
    assert read("x;y\n0,435;1\n")[0].to_dict("list") == {"x": [0.435], "y": [1]}


def test_an_ambiguous_comma_must_be_settled():
    text = 'x\n"1,234"\n"12,500"\n'
    with pytest.raises(ClinriskError, match=r"'1,234' in column 'x' is ambiguous.*decimal="):
        read(text)
    assert read(text, decimal="comma")[0]["x"].tolist() == [1.234, 12.5]
    assert read(text, decimal="point")[0]["x"].tolist() == [1234, 12500]


def test_another_column_can_settle_it():
    assert read("x;y\n1.234;0,5\n12.500;2,25\n")[0]["x"].tolist() == [1234, 12500]


def test_lists_of_codes_are_not_decimals():
    assert read('x,y\n"1,3",0\n1,0\n3,1\n"1,2",0\n2,1\n')[0]["x"][0] == "1,3"


def test_row_names_from_r_keep_the_columns_aligned():
    table, notes = read('"age","sex"\n"1",61,"F"\n"2",45,"M"\n')
    assert (table["age"].tolist(), table["sex"].tolist()) == ([61, 45], ["F", "M"])
    assert "one field more" in notes


def test_repeated_and_absent_names_are_kept_apart_and_reported():
    table, notes = read("bp,BP,,age\n1,2,3,4\n")
    assert table.iloc[0].to_dict() == {"bp": 1, "BP (2)": 2, "column 3": 3, "age": 4}
    assert "repeats the name" in notes
    assert "has no name" in notes


@pytest.mark.parametrize("mark", ["?", ".", "NA", "N/A", "NULL", "   "])
def test_a_missing_mark_leaves_a_number_column(mark):
    np.testing.assert_equal(read(f"x,y\n1.5,0\n{mark},1\n")[0]["x"].to_numpy(), [1.5, np.nan])


def test_units_below_the_header_are_set_aside_and_reported():
    rows = "".join(f"{n},{n}.5,x\n" for n in range(12))
    table, notes = read("age,size,note\nyears,mm,\n" + rows)
    assert (table["size"].tolist(), "unit" in notes) == ([n + 0.5 for n in range(12)], True)


def test_identifiers_keep_their_digits():
    table, _ = read("id,long\n007,12345678901234567890\n012,12345678901234567891\n")
    assert table.iloc[1].tolist() == ["012", "12345678901234567891"]


def test_a_patient_with_no_answers_keeps_their_row():
    assert [len(read(text)[0]) for text in ("a,b\n1,2\n,\n3,4\n", "a,b\n,\n")] == [3, 1]


def test_a_short_line_is_reported():
    assert "first: line 3" in read("a,b,c\n1,2,3\n4,5\n")[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("a,b\n", "no rows"),
        ("1.5,2\n3,4\n", "first row holds values"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 fields"),
        ('a,b\n1,"x\n3,y\n', "line 2 is misplaced or never closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither text nor"),
        (gzip.compress(CSV.encode())[:-20], "damaged"),
        (zipped(one=CSV, two=CSV), "holds 2 files"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_bad_file_gets_a_clear_refusal(content, message):
    with pytest.raises(ClinriskError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("limit", "value", "way", "message"),
    [
        ("MAX_ROWS", 3, "csv", "over 3 rows"),
        ("MAX_ROWS", 3, "parquet", "over 3 rows"),
        ("MAX_COLUMNS", 2, "csv", "over 2 columns"),
        ("MAX_COLUMNS", 2, "excel", "over 2 columns"),
    ],
)
def test_a_table_past_a_limit_is_refused(limit, value, way, message, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ClinriskError, match=message):
        read(SAVED_AS[way])


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(table=content)])
def test_decompression_is_capped(pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(ClinriskError, match="uncompressed, which is the limit"):
        read(pack(b"a,b\n" + b"1,2\n" * 100_000))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_replace_codes_unless_only_some_have_one(write, tmp_path):
    coded = pd.DataFrame({"smoker": [2, 1, 2], "age": [61, 999, 45]})
    labels = {"smoker": {1: "Never", 2: "Current"}, "age": {999: "Refused"}}
    write(coded, str(tmp_path / "f"), variable_value_labels=labels)
    table = read_table(tmp_path / "f")
    assert table["smoker"].tolist() == ["Current", "Never", "Current"]
    assert table["age"].tolist() == [61, 999, 45]


def test_only_the_needed_columns_of_a_wide_file_are_read(tmp_path, monkeypatch):
    pyreadstat.write_xport(pd.DataFrame(np.eye(5), columns=list("ABCDE")), str(tmp_path / "f"))
    monkeypatch.setattr(limits, "MAX_COLUMNS", 2)
    assert list(read_table(tmp_path / "f", columns=["b", "E", "absent"])) == ["B", "E"]


@given(
    st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 2)), min_size=1, max_size=20),
    st.sampled_from([",", ";", "\t", "|"]),
    st.sampled_from(".,"),
)
def test_numbers_survive_any_separator_and_decimal_mark(values, separator, decimal):
    written = pd.DataFrame({"x": values, "note": "a, b; c"})
    table, _ = read(written.to_csv(index=False, sep=separator, decimal=decimal))
    assert table.to_dict("list") == written.to_dict("list")


@given(st.sampled_from(sorted(SAVED_AS)), st.data())
def test_a_damaged_file_gives_a_table_or_a_clear_error(way, data):
    content = SAVED_AS[way]
    content = bytearray(content.encode() if isinstance(content, str) else content)
    position = data.draw(st.integers(0, len(content) - 1))
    content[position : position + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    try:
        assert len(read(bytes(content))[0]) > 0
    except ClinriskError as error:
        assert str(error).startswith("Can't read the file: ")


@pytest.mark.parametrize("answers", [["Dark", "Light brown"], ["Light brown", "Dark blond"] * 9])
def test_one_column_of_answers_with_spaces_is_not_split(answers):
    table = read_table(io.BytesIO("\n".join(["hair", *answers]).encode()))
    assert table.to_dict("list") == {"hair": answers}
