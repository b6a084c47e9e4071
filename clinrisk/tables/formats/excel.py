"""Excel and OpenDocument workbooks."""

import zipfile
from collections import Counter
from typing import IO, Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError, counted, listing
from clinrisk.base.notices import Cure, Notice, Quoted
from clinrisk.tables.formats import grid, sheet_xml
from clinrisk.tables.formats.binary_workbooks import refuse_percentages
from clinrisk.tables.formats.damage import damaged, damaged_if
from clinrisk.tables.formats.escapes import unescaped
from clinrisk.tables.formats.limits import check_shape
from clinrisk.tables.formats.options import RowOptions
from clinrisk.tables.formats.patients import words_above_numbers
from clinrisk.tables.formats.sheet_xml import Cell, SheetDetails

# For each row of the sheet, the columns that each of its merged cells spans.
Spans = dict[int, list[range]]


def read_workbook(
    file: IO[bytes], sheet: str | None, options: RowOptions, notes: list[str]
) -> pd.DataFrame:
    chosen, details = _load_sheet(file, sheet, notes)
    check_shape(rows=chosen.height, columns=chosen.width)
    rows: list[list[Any]] = chosen.to_python()
    origin = chosen.start or (0, 0)
    _refuse_far_rows(chosen.name, rows, origin)
    _show_percentages(rows, origin, details.percentages)
    spans = _fill_merged(rows, origin, details.merged, notes)
    lines = [n for n in range(origin[0] + 1, origin[0] + 1 + len(rows)) if not options.skips(n)]
    rows = [rows[line - origin[0] - 1] for line in lines]

    sample = rows[: (options.header_row or 0) + 2 * grid.HEADER_SEARCH_ROWS]
    top = [[cells.tidy(cell) for cell in row] for row in sample]
    start = grid.header_index(top, lines, options)
    while not options.header_row and lines[start] in spans and _names_follow(top, start):
        start += 1
    grid.check_header(top, start, options, notes)
    header = top[start]
    if start:
        header = _with_groups(header, top[start - 1], spans.get(lines[start - 1], []))
    texts = {i: [_text(row[i]) for row in rows[start + 1 :]] for i in range(len(header))}
    body = pd.DataFrame(texts, dtype="str")
    return grid.named_table(header, body, lines[start + 1 :].__getitem__, options, notes)


def _load_sheet(
    file: IO[bytes], sheet: str | None, notes: list[str]
) -> tuple[CalamineSheet, SheetDetails]:
    archive = zipfile.ZipFile(file) if zipfile.is_zipfile(file) else None
    parts = archive.namelist() if archive else []
    is_open_document = "content.xml" in parts
    details = sheet_xml.ods_details(archive) if archive and is_open_document else {}
    refuse_percentages(file, archive)
    file.seek(0)
    with damaged_if(CalamineError):
        workbook = CalamineWorkbook.from_filelike(file)
    if not (names := workbook.sheet_names):
        raise damaged("it has no sheet")
    if sheet is not None and sheet not in names:
        raise ClinriskError(f"it has no sheet '{sheet}'. Choose one of {listing(names, 20)}.")
    wanted = [sheet] if sheet else names
    if archive and "xl/workbook.xml" in parts:
        details = sheet_xml.xlsx_details(archive, wanted)
    # calamine can't give an OpenDocument file's merged cells, so `ods_details` has read them.
    with damaged_if(CalamineError):
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=not is_open_document)
            for name in wanted
        ]
    chosen = max(sheets, key=lambda each: each.height * each.width)
    if sum(each.height > 0 for each in sheets) > 1:
        notes.append(
            Notice(
                "Read the largest sheet",
                Quoted(f", '{chosen.name}', of {listing(names)}"),
                ". To read another, name it",
                Cure("sheet"),
                ".",
            )
        )
    sheet_details = details.get(chosen.name, SheetDetails())
    if not is_open_document:
        sheet_details.merged.extend(chosen.merged_cell_ranges)
    return chosen, sheet_details


def _refuse_far_rows(sheet: str, rows: list[list[Any]], origin: Cell) -> None:
    """An .xls file has no XML to check beforehand, but it is small enough to load."""
    used = [index for index, row in enumerate(rows) if row.count("") < len(row)]
    if 5 * len(used) < len(rows):
        filled = [(r, c) for r in used for c, cell in enumerate(rows[r]) if cell != ""]
        sheet_xml.check_extent(sheet, [(origin[0] + r, origin[1] + c) for r, c in filled])


def _show_percentages(rows: list[list[Any]], origin: Cell, percentages: list[Cell]) -> None:
    for sheet_row, sheet_column in percentages:
        row, column = sheet_row - origin[0], sheet_column - origin[1]
        inside = 0 <= row < len(rows) and 0 <= column < len(rows[row])
        if inside and type(value := rows[row][column]) in (int, float):
            # Twelve digits drop the rounding error of the product.
            rows[row][column] = f"{_text(float(f'{100 * value:.12g}'))}%"


def _fill_merged(
    rows: list[list[Any]], origin: Cell, merged: list[tuple[Cell, Cell]], notes: list[str]
) -> Spans:
    """Copy each merged cell's value into its other rows, and return those that span columns."""
    spans: Spans = {}
    copied = 0
    for (top, left), (bottom, right) in merged:
        row, column = top - origin[0], left - origin[1]
        if not (0 <= row < len(rows) and 0 <= column < len(rows[row])) or rows[row][column] == "":
            continue
        if right > left:
            spans.setdefault(bottom + 1, []).append(range(column, column + right - left + 1))
        for below in rows[row + 1 : row + 1 + bottom - top]:
            below[column] = rows[row][column]
        copied += bottom > top
    if copied:
        notes.append(f"Found {counted(copied, 'merged cell')}, and read each in all of its rows.")
    return spans


def _names_follow(top: list[list[str]], index: int) -> bool:
    """Whether the row below one with merged cells names the columns."""
    if index + 2 >= len(top):
        return False
    below = [row for row in top[index + 2 :] if not grid.has_no_numbers(row)]
    return bool(words_above_numbers(top[index + 1], below))


def _with_groups(header: list[str], groups: list[str], spans: list[range]) -> list[str]:
    """A name that is absent, or is repeated under several groups, takes its group's."""
    group_of = dict(enumerate(groups)) if spans else {}
    group_of |= {p: groups[span[0]] for span in spans for p in span[: len(header)]}
    if len(set(filter(None, group_of.values()))) < 2:
        return header
    uses = Counter(map(cells.name_key, header))
    return [
        name if name and uses[cells.name_key(name)] == 1 else f"{group_of[p]} {name}".strip()
        for p, name in enumerate(header)
    ]


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return unescaped(value.strip()) or None
    written = cells.tidy(value)
    # A true number must not be mistaken for one with a thousands separator.
    return written + "0" if isinstance(value, float) and written[-4:-3] == "." else written
