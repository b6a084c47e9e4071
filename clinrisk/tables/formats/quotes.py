"""Finds the patients that a pair of stray quotation marks would merge into one cell."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure
from clinrisk.tables.formats.patients import holds_numbers, is_number

SAMPLE_ROWS = 50


def stray_quote(line: int) -> ClinriskError:
    return ClinriskError(
        f"a quotation mark on line {line} is misplaced or never closed, so the lines after it "
        "would become one cell. Correct that line, or say that each line is a row",
        Cure("multiline", "no"),
        " or that the cell really holds several lines",
        Cure("multiline", "yes"),
        ".",
    )


def number_columns(body: pa.Table) -> list[int]:
    columns = body.slice(0, SAMPLE_ROWS).columns
    return [p for p, column in enumerate(columns) if holds_numbers(column.drop_null().to_pylist())]


def first_merged_row(body: pa.Table, separator: str) -> int | None:
    suspect = np.zeros(len(body), dtype=bool)
    for column in filter(_may_have_line_break, body.columns):
        broken = pc.match_substring_regex(column, r"[\r\n]")
        if body.num_columns > 1 and pc.any(broken).as_py():
            broken = pc.and_(broken, pc.match_substring(column, separator))
        suspect |= broken.to_numpy()
    if not suspect.any():
        return None
    numeric = number_columns(body)
    for position, row in zip(np.flatnonzero(suspect), _rows(body.filter(suspect)), strict=True):
        if holds_several_rows(row, separator, body.num_columns, numeric):
            return int(position)
    return None


def _may_have_line_break(column: pa.ChunkedArray) -> bool:
    """Searching the characters of all cells at once is many times faster than each cell's."""
    texts = (bytes(chunk.buffers()[-1] or b"") for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _rows(table: pa.Table) -> Iterator[Sequence[str]]:
    for batch in table.to_batches(10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def holds_several_rows(row: Sequence[str], separator: str, width: int, numeric: list[int]) -> bool:
    """Whether two of a row's lines would each be a whole row, if its quotes were plain text."""
    lines: list[list[str]] = [[]]
    for cell in row:
        first, *rest = re.split(r"\r\n|\r|\n", cell)
        lines[-1] += first.split(separator) if rest else [first]
        lines += [part.split(separator) for part in rest]

    def is_row(fields: list[str]) -> bool:
        if len(fields) < width:
            return False
        fitting = [is_number(fields[p]) or cells.key(fields[p]) in cells.BLANK for p in numeric]
        return 2 * sum(fitting) >= len(fitting)

    return sum(map(is_row, lines)) > 1
