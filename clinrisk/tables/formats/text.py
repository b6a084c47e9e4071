"""Delimited and space-separated text, as a table of text cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from clinrisk.base.errors import ClinriskError, counted
from clinrisk.base.notices import Cure
from clinrisk.tables.formats import grid, quotes
from clinrisk.tables.formats.escapes import unescaped_columns
from clinrisk.tables.formats.limits import MAX_ROWS, check_shape
from clinrisk.tables.formats.options import RowOptions

# In order of preference: a comma may be a decimal mark, and a space part of a word.
SEPARATORS = ("\t", ";", "|", ",", " ")
SAMPLE_ROWS = 300
ROW_NAMES = "row name"
SEPARATOR_HINT = rb'"?sep=([\t -~])"?[;,]*\r?\n'
NOT_A_TABLE = rb"\s*(<[?!]|<html|<table|\[\s*\{|\{\s*\"|%PDF)"


class _Record(NamedTuple):
    line: int
    last_line: int
    fields: list[str]


def read_text(
    content: bytes, separator: str | None, options: RowOptions, notes: list[str]
) -> pd.DataFrame:
    """`content` is UTF-8. Empty cells are missing, and all others are trimmed text."""
    content = content.removesuffix(b"\x1a")
    if hint := re.match(SEPARATOR_HINT, content):
        separator, content = separator or hint[1].decode(), b"\n" + content[hint.end() :]
    if re.match(NOT_A_TABLE, content[:200], re.IGNORECASE):
        raise ClinriskError("it is a web page, JSON or PDF, not a table. Export it as CSV.")
    has_quotes, line_feeds = b'"' in content, content.count(b"\n")
    if line_feeds > MAX_ROWS and not has_quotes:
        check_shape(rows=line_feeds - grid.HEADER_SEARCH_ROWS)
    separator = separator or _detect_separator(content, options)
    top = _sample(content, separator, options)
    sample = [record.fields for record in top]
    start = grid.header_index(sample, [record.line for record in top], options)
    header, header_end = sample[start], top[start].last_line
    check_shape(columns=len(header))
    grid.check_header(sample, start, options, notes)
    if _has_row_names(header, sample[start + 1 :]):
        header = [ROW_NAMES, *header]
        notes.append(f"Rows have one field more than the header: the first is the '{ROW_NAMES}'.")
    width = len(header)

    is_regular = not options.skip_rows and options.multiline is not False
    body = _parse_regular(content, separator, header_end, width) if is_regular else None
    if body is None:
        body = _parse(_repaired(content, separator, header_end, width, options, notes), ",", width)
    check_shape(rows=body.num_rows)
    row_count = body.num_rows

    @cache
    def lines() -> Sequence[int]:
        if _count_lines(content, line_feeds) == header_end + row_count:
            return range(header_end + 1, header_end + 1 + row_count)
        return [record.line for record in _body(content, separator, header_end, width, options)]

    if has_quotes and options.multiline is None:
        numeric = quotes.number_columns(body)
        for record in top[: start + 1]:
            if quotes.holds_several_rows(record.fields, separator, width, numeric):
                raise quotes.stray_quote(record.line)
        if _count_lines(content, line_feeds) != header_end + row_count and (
            (merged := quotes.first_merged_row(body, separator)) is not None
        ):
            raise quotes.stray_quote(lines()[merged])
    body = tidied(body)
    return grid.named_table(header, body.to_pandas(), lambda row: lines()[row], options, notes)


def _count_lines(content: bytes, line_feeds: int) -> int:
    returns = content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0
    return line_feeds + returns + (not content.endswith((b"\n", b"\r")))


def tidied(body: pa.Table) -> pa.Table:
    """The cells trimmed and unescaped, with the empty cells as missing."""
    columns = [pc.utf8_trim_whitespace(column) for column in body.columns]
    blanked = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
    return unescaped_columns(pa.table(blanked, body.column_names))


def regular_header(start: bytes, separator: str | None) -> tuple[str, list[str]] | None:
    """From a file's first lines: its separator and header, if nothing about them is unusual."""
    if re.match(SEPARATOR_HINT, start) or re.match(NOT_A_TABLE, start[:200], re.IGNORECASE):
        return None
    separator = separator or _detect_separator(start, RowOptions())
    sample = [record.fields for record in _sample(start, separator, RowOptions())]
    if separator == " " or len(sample) < SAMPLE_ROWS or grid.find_header(sample):
        return None
    if len(header := sample[0]) < 2:
        return None
    check_shape(columns=len(header))
    grid.check_header(sample, 0, RowOptions(), [])
    if quotes.holds_several_rows(header, separator, len(header), []):
        return None
    return separator, header


def _records(
    content: bytes, separator: str, options: RowOptions, *, strict: bool = False
) -> Iterator[_Record]:
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    if options.multiline is False:
        for number, text in enumerate(lines, start=1):
            if not options.skips(number):
                yield _Record(number, number, _split_line(text, separator))
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for fields in reader:
            if not (options.skip_rows and options.skips(line)):
                yield _Record(line, reader.line_num, fields)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ClinriskError(
            f"a quotation mark on line {line} is misplaced or never closed. Correct that line, or "
            "say that each line is a row",
            Cure("multiline", "no"),
            ".",
        ) from error


def _split_line(line: str, separator: str) -> list[str]:
    """One line's fields. Quotation marks that don't pair up within it are plain text."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return [re.sub(r'^"(.*)"$', r"\1", cell) for cell in line.rstrip("\r\n").split(separator)]


def _sample(content: bytes, separator: str, options: RowOptions) -> list[_Record]:
    records: list[_Record] = []
    count = min(options.header_row or 0, MAX_ROWS) + SAMPLE_ROWS
    # The full reading reports an unclosed quote, with its line.
    with suppress(ClinriskError):
        records.extend(itertools.islice(_records(content, separator, options), count))
    return records


def _detect_separator(content: bytes, options: RowOptions) -> str:
    """The separator under which the header and most rows have the same number of fields."""
    scores: dict[str, float] = {}
    for separator in SEPARATORS:
        records = _sample(content, separator, options)
        rows = [record.fields for record in records if record.line >= (options.header_row or 0)]
        if not any(any(map(str.strip, row)) for row in rows):
            continue
        start = 0 if options.header_row else grid.find_header(rows)
        width, widths = len(rows[start]), [len(row) for row in rows[start + 1 :] if row]
        counts = Counter(widths)
        fit = max(counts[width], 0.9 * counts[width + 1]) / len(widths) if widths else 1.0
        if separator == " " and (fit < 0.85 or max(scores.values(), default=0) > 0.5):
            continue
        # Lines that must be skipped as titles count against a separator.
        skipped = sum(bool(row) for row in rows[:start])
        # In one column, a short name above answers of several words looks like a title.
        if separator == " " and skipped and all(map(grid.has_no_numbers, rows[start + 1 :])):
            continue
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


def _parse_regular(content: bytes, separator: str, header_end: int, width: int) -> pa.Table | None:
    """The fast path, for a file in which every row has all its fields and quotes are balanced."""
    if separator == " " or width == 1:
        return None
    if b'"' in content and (f'{separator} "'.encode() in content or content.count(b'"') % 2):
        return None
    line_ends = re.finditer(rb"\r\n|\r|\n|\Z", content)
    offset = next(itertools.islice(line_ends, header_end - 1, None)).end()
    try:
        return _parse(memoryview(content)[offset:], separator, width)
    except pa.ArrowInvalid:
        return None


def _body(
    content: bytes, separator: str, header_end: int, width: int, options: RowOptions
) -> Iterator[_Record]:
    """The rows below the header. An empty line is one only in a file of one column."""
    # Strict parsing also rejects a space after a closing quote, which is harmless.
    strict = content.count(b'"') % 2 == 1
    empty: list[int] = []
    for record in _records(content, separator, options, strict=strict):
        if record.line <= header_end:
            continue
        if len(record.fields) > 1 or "".join(record.fields).strip():
            yield from (_Record(line, line, [""]) for line in empty)
            empty.clear()
            yield record
        elif width == 1:
            empty.append(record.line)


def _repaired(
    content: bytes,
    separator: str,
    header_end: int,
    width: int,
    options: RowOptions,
    notes: list[str],
) -> bytes:
    """The body as regular CSV, or an error that names the line at fault."""
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_ALL if width == 1 else csv.QUOTE_MINIMAL)
    short, line = [], 0
    records = _body(content, separator, header_end, width, options)
    for count, (line, last_line, row) in enumerate(records, start=1):
        check_shape(rows=count)
        if any(map(str.strip, row[width:])):
            if last_line > line and options.multiline is None:
                raise quotes.stray_quote(line)
            raise ClinriskError(
                f"line {line} has {len(row)} fields, and the header has {width}. Put quotes around "
                "any cell that contains the separator, or correct that line. If it is not a "
                "patient, skip it",
                Cure("skip_rows", str(line)),
                ".",
            )
        if len(row) < width:
            short.append(line)
        writer.writerow((row + [""] * width)[:width])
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
