import io
import zipfile

import pytest

from clinrisk import ClinriskError
from tests.tables.reading import read, sheet

PATIENTS = [["age", "bmi"], *([40 + n, 20 + n] for n in range(40))]


def ods(rows):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="S">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def ods_row(*cells, repeated=1):
    start = f'<table:table-row table:number-rows-repeated="{repeated}">'
    return start + "".join(cells) + "</table:table-row>"


def ods_cell(value, kind="float", more=""):
    key = "string-value" if kind == "string" else "value"
    start = f'<table:table-cell office:value-type="{kind}" office:{key}="{value}" {more}>'
    return start + "</table:table-cell>"


ODS_HEADER = ods_row(ods_cell("id", "string"), ods_cell("lvef", "string"))


def test_a_percentage_is_read_as_it_is_shown():
    formats = {"B3": "0%", "C3": "0.0%;[Red]-0.0%", "D3": '0"%"'}
    content = sheet([[], [None, *"abcd"], [None, 0.65, 0.07, 65, 0.65]], formats=formats)
    assert read(content)[0].equals(read("a,b,c,d\n65%,7%,65,0.65\n")[0])


def test_a_group_header_gives_way_to_the_names_below_it():
    top = [["id", "Left", None, "Right", None], [None, "size", "pain", "size", "itch"]]
    table, _ = read(sheet([*top, [1, 2, 3, 4, 5]], merged=["A1:A2", "B1:C1", "D1:E1"]))
    assert table.to_dict("records") == [
        {"id": 1, "Left size": 2, "pain": 3, "Right size": 4, "itch": 5}
    ]


def test_a_merged_cell_is_in_each_of_its_rows():
    rows = [["id", "eye"], [7, "left"], [None, "right"], [None, "left"]]
    assert read(sheet(rows, merged=["A2:A3"]))[0]["id"].fillna(0).tolist() == [7, 7, 0]


def test_opendocument_has_percentages_and_merged_cells_too():
    first = ods_cell(7, more='table:number-rows-spanned="2"'), ods_cell(0.65, "percentage")
    second = "<table:covered-table-cell/>", ods_cell(0.5, "percentage")
    table, _ = read(ods(ODS_HEADER + ods_row(*first) + ods_row(*second)))
    assert table.equals(read("id,lvef\n7,65%\n7,50%\n")[0])


@pytest.mark.parametrize("cell", ["AD1048576", "XFD1048576", "A900000", "XFD3"])
def test_a_far_cell_is_named(cell):
    with pytest.raises(ClinriskError, match=f"cell {cell} of sheet"):
        read(sheet(PATIENTS, cells={cell: "x"}))


def test_a_nearer_stray_cell_adds_no_patients():
    with pytest.raises(ClinriskError, match=r"line 500 .*stray cell"):
        read(sheet(PATIENTS, cells={"D500": "x"}))


def test_a_far_cell_with_only_a_format_is_harmless():
    assert len(read(sheet(PATIENTS, formats={"XFD1048576": "0%"}))[0]) == 40


def test_a_far_cell_in_opendocument_is_named():
    gap = '<table:table-cell table:number-columns-repeated="29"/>'
    rows = ODS_HEADER + ods_row(gap, repeated=999_998) + ods_row(gap, ods_cell(1))
    with pytest.raises(ClinriskError, match="cell AD1000000 of sheet"):
        read(ods(rows))
