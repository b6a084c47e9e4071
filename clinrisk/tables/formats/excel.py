"""Excel and OpenDocument workbooks."""

from typing import IO

import pandas as pd
from python_calamine import CalamineWorkbook

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.tables.formats import grid
from clinrisk.tables.formats.limits import check_shape


def read_workbook(file: IO[bytes], sheet: str | None, notes: list[str]) -> pd.DataFrame:
    workbook = CalamineWorkbook.from_filelike(file)
    names = workbook.sheet_names
    if sheet is not None and sheet not in names:
        raise ClinriskError(f"it has no sheet '{sheet}'. Choose one of {listing(names, 20)}.")
    sheets = [workbook.get_sheet_by_name(name) for name in ([sheet] if sheet else names)]
    chosen = max(sheets, key=lambda each: each.height * each.width)
    if sum(each.height > 0 for each in sheets) > 1:
        notes.append(
            f"Read the largest sheet, '{chosen.name}', of {listing(names)}. "
            "To read another, name it (--sheet)."
        )
    check_shape(rows=chosen.height, columns=chosen.width)
    rows = chosen.to_python()
    top = [[cells.tidy(cell) for cell in row] for row in rows[: 2 * grid.HEADER_SEARCH_ROWS]]
    start = grid.find_header(top)
    grid.check_header(top[start], sum(map(any, top[:start])), notes)
    body = pd.DataFrame(
        {i: _column([row[i] for row in rows[start + 1 :]]) for i in range(len(top[start]))}
    )
    return grid.named_table(top[start], body, notes)


def _column(values: list[object]) -> pd.Series:
    def text(value: object) -> str | None:
        written = value.strip() if isinstance(value, str) else cells.tidy(value)
        # A true number must not be mistaken for one with a thousands separator.
        ambiguous = isinstance(value, float) and written[-4:-3] == "."
        return written + "0" if ambiguous else written or None

    return pd.Series(map(text, values), dtype="str")
