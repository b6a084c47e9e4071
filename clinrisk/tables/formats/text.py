"""Delimited and space-separated text, as a table of text cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from clinrisk.base.errors import ClinriskError, counted
from clinrisk.tables.formats import grid
from clinrisk.tables.formats.limits import MAX_ROWS, check_shape

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference: a comma may be a decimal mark, and a space part of a word.
SEPARATORS = ("\t", ";", "|", ",", " ")
SAMPLE_ROWS = 300
ROW_NAMES = "row name"
SEPARATOR_HINT = rb'"?sep=([\t -~])"?[;,]*\r?\n'
NOT_A_TABLE = rb"\s*(<[?!]|<html|<table|\[\s*\{|\{\s*\"|%PDF)"


def read_text(content: bytes, separator: str | None, notes: list[str]) -> pd.DataFrame:
    """`content` is UTF-8. Empty cells are missing, and all others are trimmed text."""
    content = content.removesuffix(b"\x1a")
    if hint := re.match(SEPARATOR_HINT, content):
        separator, content = separator or hint[1].decode(), b"\n" + content[hint.end() :]
    if re.match(NOT_A_TABLE, content[:200], re.IGNORECASE):
        raise ClinriskError("it is a web page, JSON or PDF, not a table. Export it as CSV.")
    if content.count(b"\n") > MAX_ROWS and b'"' not in content:
        check_shape(rows=content.count(b"\n") - grid.HEADER_SEARCH_ROWS)
    separator = separator or _detect_separator(content)
    sample = _sample(content, separator)
    start = grid.find_header(sample)
    header = sample[start]
    check_shape(columns=len(header))
    grid.check_header(header, sum(any(map(str.strip, row)) for row in sample[:start]), notes)
    if _has_row_names(header, sample[start + 1 :]):
        header = [ROW_NAMES, *header]
        notes.append(f"Rows have one field more than the header: the first is the '{ROW_NAMES}'.")

    body = _parse_regular(content, separator, start, len(header))
    if body is None:
        repaired = _repaired(content, separator, start, len(header), notes)
        body = _parse(repaired, ",", len(header))
    check_shape(rows=body.num_rows)
    return grid.named_table(header, trimmed(body).to_pandas(), notes)


def trimmed(body: pa.Table) -> pa.Table:
    columns = [pc.utf8_trim_whitespace(column) for column in body.columns]
    blanked = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
    return pa.table(blanked, body.column_names)


def regular_header(start: bytes, separator: str | None) -> tuple[str, list[str]] | None:
    """From a file's first lines: its separator and header, if nothing about them is unusual."""
    if re.match(SEPARATOR_HINT, start) or re.match(NOT_A_TABLE, start[:200], re.IGNORECASE):
        return None
    separator = separator or _detect_separator(start)
    sample = _sample(start, separator)
    header = sample[0]
    if separator == " " or len(header) < 2 or len(sample) < SAMPLE_ROWS or grid.find_header(sample):
        return None
    check_shape(columns=len(header))
    grid.check_header(header, 0, [])
    return separator, header


def _rows(content: bytes, separator: str, *, strict: bool = False) -> "Reader":
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(content: bytes, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(itertools.islice(_rows(content, separator), SAMPLE_ROWS))
    except csv.Error:
        # An unclosed quote, which the full reading reports with its line.
        return rows
    return rows


def _detect_separator(content: bytes) -> str:
    """The separator under which the header and most rows have the same number of fields."""
    scores: dict[str, float] = {}
    for separator in SEPARATORS:
        rows = _sample(content, separator)
        if not any(any(map(str.strip, row)) for row in rows):
            continue
        start = grid.find_header(rows)
        width, widths = len(rows[start]), [len(row) for row in rows[start + 1 :] if row]
        counts = Counter(widths)
        fit = max(counts[width], 0.9 * counts[width + 1]) / len(widths) if widths else 1.0
        if separator == " " and (fit < 0.85 or max(scores.values(), default=0) > 0.5):
            continue
        # Lines that must be skipped as titles count against a separator.
        skipped = sum(bool(row) for row in rows[:start])
        if width > 1 and (grid.has_no_numbers(rows[start]) or not skipped):
            scores[separator] = (0.1 + fit) * 0.97**skipped * (1 - 0.2 / width)
    # If none fits, the file has one column, so use a character that it won't contain.
    return max(scores, key=scores.__getitem__, default="\x1f")


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    longer = [row for row in rows if len(row) == len(header) + 1]
    return (
        len(longer) > 0.95 * sum(bool(row) for row in rows)
        and any(row[-1].strip() for row in longer)
        and len({row[0] for row in longer}) == len(longer)
    )


def _parse(content: bytes | memoryview, separator: str, width: int) -> pa.Table:
    names = [str(position) for position in range(width)]
    if not len(content):
        return pa.table({name: pa.array([], pa.string()) for name in names})
    return arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, block_size=1 << 24),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _parse_regular(content: bytes, separator: str, start: int, width: int) -> pa.Table | None:
    """The fast path, for a file in which every row has all its fields and quotes are balanced."""
    spaced_quotes = f'{separator} "'.encode() in content
    if separator == " " or width == 1 or spaced_quotes or content.count(b'"') % 2:
        return None
    reader = _rows(content, separator)
    for _ in range(start + 1):
        next(reader)
    line_ends = re.finditer(rb"\r\n|\r|\n|\Z", content)
    offset = next(itertools.islice(line_ends, reader.line_num - 1, None)).end()
    try:
        return _parse(memoryview(content)[offset:], separator, width)
    except pa.ArrowInvalid:
        return None


def _repaired(content: bytes, separator: str, start: int, width: int, notes: list[str]) -> bytes:
    """The body as regular CSV, or an error that names the line at fault."""
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_ALL if width == 1 else csv.QUOTE_MINIMAL)
    # Strict parsing also rejects a space after a closing quote, which is harmless.
    reader = _rows(content, separator, strict=content.count(b'"') % 2 == 1)
    short, line, blank_lines = [], 0, 0
    try:
        for number, row in enumerate(reader):
            first_line, line = line + 1, reader.line_num
            if number <= start:
                continue
            if len(row) <= 1 and not "".join(row).strip():
                blank_lines += 1
                continue
            check_shape(rows=number - start - blank_lines)
            if any(map(str.strip, row[width:])):
                raise ClinriskError(
                    f"line {first_line} has {len(row)} fields, and the header has {width}. Put "
                    "quotes around any cell that contains the separator, or correct that line."
                )
            if width == 1:
                writer.writerows([[""]] * blank_lines)
                blank_lines = 0
            if len(row) < width:
                short.append(first_line)
            writer.writerow((row + [""] * width)[:width])
    except csv.Error as error:
        raise ClinriskError(
            f"a quotation mark on line {line + 1} is misplaced or never closed. Correct that line."
        ) from error
    if short:
        if separator == " " and short != [line]:
            raise ClinriskError(
                f"line {short[0]} has fewer fields than the header, and spaces don't show which "
                "is absent. Write a dot or NA for each missing value."
            )
        notes.append(
            f"{counted(len(short), 'line')} had fewer fields than the header (first: line "
            f"{short[0]}). The last cells were left blank; check that nothing is out of place."
        )
    return output.getvalue().encode()
