"""No patient is skipped, merged or invented."""

import io
import random

import pandas as pd
import pytest

from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.tables import chunks
from clinrisk.tables.write import write_csv
from tests.tables.reading import read, sheet

HEADER = "smoker,age,glucose,comment\n"
ROWS = [f"{('never', 'daily')[n % 2]},{40 + n},{90 + n}.5,ok\n" for n in range(12)]
BODY = "".join(ROWS)


def with_comments(comments, rows=ROWS):
    return HEADER + "".join(row.replace("ok", comments.get(n, "ok")) for n, row in enumerate(rows))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "comments",
    [{2: '"dizzy', 9: '5ft 10"'}, {2: '"', 3: '"'}, {2: '"a', 7: '"b'}, {0: '6"', 2: '"dizzy'}],
)
def test_stray_quotes_are_refused_by_line_and_settled_by_an_option(comments, ending):
    text = with_comments(comments).replace("\n", ending)
    with pytest.raises(ClinriskError, match=r'line 4 .*multiline="no"'):
        read(text)
    assert read(text, multiline=False)[0]["age"].tolist() == list(range(40, 52))


def test_a_true_cell_of_several_lines_is_one_patient():
    assert len(read(with_comments({2: '"dizzy,\nweak, pale, cold, tired"'}))[0]) == 12
    assert len(read(with_comments({2: '"a\nb,1,2,c"'}), multiline="yes")[0]) == 12


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "weekly,>89,HI,fine\n" + BODY,
        HEADER + "never,old,high,fine\n" + BODY,
        HEADER + ",not done,not done,\n" + BODY,
        HEADER + BODY + "gave up many years ago,,,\n",
        HEADER + BODY + ",,,was too ill to answer anything\n",
        HEADER + BODY + "Total,44,95,ok\n",
        HEADER + BODY + "Total,44,95,\n",
        HEADER + BODY + "Average,41,99,\n",
        HEADER + BODY + "Total knee replacement in 2019,,,\n",
        HEADER + ROWS[0] + ",,,\n" + "".join(ROWS[1:]),
    ],
)
def test_a_row_that_could_be_a_patient_is_one(text):
    assert len(read(text)[0]) == 13


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ",years,mg/dL,\n" + BODY,
        HEADER + "0=no 1=yes,years,mg/dL,-\n" + BODY,
        HEADER + BODY + "```\n",
        HEADER + BODY + "Total,546,1152,\n",
        HEADER + BODY + "Total,546,1152,\nMean,45.5,96,\n\nSource: the clinic\n",
        HEADER + BODY + ",,,\nAll values were checked twice,,,\n",
        HEADER + "".join(ROWS[:5]) + HEADER + "".join(ROWS[5:]),
    ],
)
def test_a_row_that_is_plainly_no_patient_is_skipped_and_reported(text):
    table, notes = read(text)
    assert (table["age"].tolist(), "line" in notes) == (list(range(40, 52)), True)


@pytest.mark.parametrize("save", [str, lambda t: sheet([r.split(",") for r in t.splitlines()])])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        (HEADER + "Do you smoke?,Your age,Blood sugar,Anything else?\n" + BODY, 2),
        (HEADER + ",-,-,\n" + BODY, 2),
        (HEADER + BODY + "Mean,45.5,96,\n", 14),
        (HEADER + BODY + "Subtotal,300,,\n" + ROWS[0], 14),
    ],
)
def test_a_doubtful_row_is_refused_until_an_option_settles_it(text, line, save):
    with pytest.raises(ClinriskError, match=f'line {line} .*skip_rows="{line}"'):
        read(save(text))
    rows = text.count("\n") - 1
    assert len(read(save(text), skip_rows=[line])[0]) == rows - 1
    assert len(read(save(text), skip_rows="none")[0]) == rows


def test_the_header_row_can_be_named(run, tmp_path):
    text = "Habits,Body,Blood,Other\n" + HEADER + BODY
    with pytest.raises(ClinriskError, match="header_row=2"):
        read(text)
    assert read(text, header_row=2)[0].equals(read(HEADER + BODY)[0])
    with pytest.raises(ClinriskError, match="line 99 is empty"):
        read(text, header_row=99)
    (tmp_path / "data").write_text(text)
    assert "glucose" in run("inspect", tmp_path / "data", "--header-row", "2")[1]


def test_a_patient_is_not_taken_for_the_header():
    with pytest.raises(ClinriskError, match="holds values"):
        read(BODY)


@pytest.mark.parametrize("save", [lambda rows: "\n".join(map(",".join, rows)), sheet])
@pytest.mark.parametrize("import_ids", [[], [["{'ImportId': 'x'}"] * 3]])
def test_qualtrics_headers(import_ids, save):
    top = [["StartDate", "Q1", "Q2"], ["Start Date", "How old are you?", "Sex"], *import_ids]
    table, _ = read(save([*top, ["2024-03-01", "61", "F"]]))
    assert table.to_dict("list") == {"StartDate": ["2024-03-01"], "Q1": [61], "Q2": ["F"]}


def test_surveymonkey_headers():
    table, _ = read("Respondent ID,Age,Signs,,,\n,Response,A,B,C,D\n1,61,A,,,D\n2,45,,B,,\n")
    assert list(table) == ["Respondent ID", "Age", *(f"Signs [{part}]" for part in "ABCD")]
    assert table["Signs [B]"].tolist() == ["Unchecked", "Checked"]


def test_what_is_escaped_reads_back_as_it_was():
    written = pd.DataFrame({"=x": ["+", "++", "-", "=1+1", "'+", "'tis"], "n": range(6)})
    write_csv(written, file := io.BytesIO())
    assert read(file.getvalue())[0].to_dict("list") == written.to_dict("list")


@pytest.mark.parametrize("seed", range(40))
def test_rows_out_equal_rows_in(seed):
    draw = random.Random(seed)
    words = ["Total", "Mean", "a long answer in words", 'say "no"', '"', "a,b\nc", "+", "", "x"]
    numbers = ["", ">89", "HI", *map(str, range(30, 60))]
    pools = [words, numbers, *draw.choices([words, numbers], k=draw.randint(0, 3))]
    draw.shuffle(pools)
    rows = [[draw.choice(pool) for pool in pools] for _ in range(draw.randint(1, 30))]
    rows[-1][pools.index(numbers)] = "45"
    table = pd.DataFrame(rows, columns=[f"q{n}" for n in range(len(pools))])
    text = table.to_csv(index=False, sep=draw.choice(",;\t"))
    assert len(read(text, skip_rows="none", multiline=True)[0]) == len(rows)
    try:
        assert len(read(text)[0]) == len(rows)
    except ClinriskError as error:
        assert "line" in str(error)
        assert "skip_rows=" in str(error) or "multiline=" in str(error)


def test_the_chunked_reader_agrees(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "SMALLEST_FILE", 0)
    path, many = tmp_path / "data", ROWS * 300

    def column(text, name):
        path.write_text(text)
        return pd.concat(chunks.read_chunks(path, [name], ignore).tables)[name].tolist()

    with pytest.raises(ClinriskError, match="line 1802 "):
        column(with_comments({1800: '"dizzy', 1810: '10"'}, many), "age")
    assert len(column((HEADER + BODY * 150) * 2, "age")) == 3600
    assert column(with_comments({1800: "'+"}, many), "comment")[1800] == "+"


@pytest.mark.parametrize("comments", ["#Who\tAge\n#STRING\tNUMBER\n#1\t1\n", "#Who\tAge\n"])
def test_lines_that_start_with_a_hash_are_skipped_above_the_header(comments):
    table, notes = read(comments + "ID\tAGE\nP-1\t70\nP-2\t61\n")
    assert table.to_dict("list") == {"ID": ["P-1", "P-2"], "AGE": [70, 61]} and "Skipped" in notes


@pytest.mark.parametrize("rows", ["a,70\nb,61\n", "a,NA\nb,61\n", "a,F\nb,M\n", "#1,F\nb,F\nc,F\n"])
def test_a_header_may_start_with_a_hash(rows):
    table, _ = read("#id,x\n" + rows)
    assert list(table) == ["#id", "x"] and len(table) == rows.count("\n")
