"""Finds the table in a grid of cells: below any title, above any footnote."""

from collections.abc import Sequence

import pandas as pd

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError, counted, shorten
from clinrisk.base.notices import Cure, Notice, Quoted
from clinrisk.spec.units import find_unit
from clinrisk.tables import codebook
from clinrisk.tables.formats import patients, surveys
from clinrisk.tables.formats.escapes import unescaped
from clinrisk.tables.formats.options import RowOptions

HEADER_SEARCH_ROWS = 40


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def has_no_numbers(row: Sequence[str]) -> bool:
    return not any(map(patients.is_number, row))


def header_index(rows: Sequence[Sequence[str]], lines: Sequence[int], options: RowOptions) -> int:
    """Which of a file's first rows is the header. `lines` gives each row's number."""
    if options.header_row is None:
        return find_header(rows)
    if options.header_row not in lines or not _filled(rows[lines.index(options.header_row)]):
        raise ClinriskError(
            f"line {options.header_row} is empty, skipped or absent, so it can't be the header. "
            "Give the line that names the columns",
            Cure("header_row"),
            ".",
        )
    return lines.index(options.header_row)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is about as full as the table, and not a title set above a fuller one."""
    counts = [len(_filled(row)) for row in rows[: 2 * HEADER_SEARCH_ROWS]]
    if not any(counts):
        raise ClinriskError("it is empty. The first row should name the columns.")
    width = max(counts)
    if comments := _comment_lines(rows, width):
        return comments
    for index, count in enumerate(counts[:HEADER_SEARCH_ROWS]):
        if count == 0 or (width > 1 and rows[index][0].startswith("# ") and count < width):
            continue
        following = next((i for i in range(index + 1, len(counts)) if counts[i]), None)
        if following is None or surveys.is_surveymonkey(rows[index], rows[following]):
            return index
        set_apart = following > index + 1 and has_no_numbers(rows[following])
        # Row names leave the header one short, so alone that doesn't make it a title.
        lone = count == 1 < width and bool(rows[index][0].strip())
        if count <= width / 2 and (lone or width > 2):
            continue
        if set_apart and (
            count < counts[following] or (width == 1 and index == 0 and _is_title(rows))
        ):
            continue
        return index
    return counts.index(width)


def _comment_lines(rows: Sequence[Sequence[str]], width: int) -> int:
    """How many lines start with # above a row of names. cBioPortal's are as wide as the table.

    A header may start with # too, as in `#id,age`, and then a patient follows it.
    """
    count = next((i for i, row in enumerate(rows) if row and not row[0].startswith("#")), 0)
    if not count or len(_filled(rows[count])) < width or not has_no_numbers(rows[count]):
        return 0
    names, below = rows[count], rows[count + 1 :]
    is_answer = any(cells.key(name) in cells.BLANK | cells.UNKNOWN_ANSWERS for name in names)
    recurs = any(a == b for row in below if row != names for a, b in zip(names, row, strict=False))
    is_set_apart = count > 1 or not all(map(has_no_numbers, below))
    return count if any(rows[:count]) and is_set_apart and not (is_answer or recurs) else 0


def _is_title(rows: Sequence[Sequence[str]]) -> bool:
    """In one column, a blank second line may be a blank answer. A title reads like a sentence."""
    return len(_filled(rows[0])[0].split()) > 2 and not all(map(has_no_numbers, rows[3:]))


def check_header(
    rows: Sequence[Sequence[str]], start: int, options: RowOptions, notes: list[str]
) -> None:
    """Refuse a patient in the header's place, and report the rows above it."""
    if options.header_row is None and _holds_values(rows[start], rows[start + 1 :]):
        raise ClinriskError(
            "its first row holds values, not names. Add a row naming the columns, or give the "
            "line that names them",
            Cure("header_row"),
            ".",
        )
    if skipped := sum(bool(_filled(row)) for row in rows[:start]):
        notes.append(
            Notice(
                f"Skipped {counted(skipped, 'line')} of text above the header. If the first "
                "column is not ",
                Quoted(f"'{shorten(_filled(rows[start])[0])}'", "named rightly"),
                ", give the line of names",
                Cure("header_row"),
                ".",
            )
        )


def _holds_values(header: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    named = _filled(header)
    numbers = [cells.number(cell.replace(",", ".")) for cell in named]
    if None not in numbers:
        first = int(numbers[0] or 0)
        return len(named) <= 2 or numbers != list(range(first, first + len(numbers)))
    # Names may be numbers, such as years, but they don't come again as answers.
    others = [row for row in below if row != header and len(row) == len(header)]
    recurring = [
        any(row[position] == name for row in others)
        for position, name in enumerate(header)
        if name.strip() and not patients.is_number(name)
    ]
    return not has_no_numbers(header) and 2 * sum(recurring) >= len(recurring)


def unique_names(header: Sequence[object], notes: list[str]) -> list[str]:
    names: list[str] = []
    given = [cells.tidy(str(name).replace("\ufeff", "").replace("\u200b", "")) for name in header]
    reserved, used = set(map(cells.name_key, given)), set()
    for position, original in enumerate(given, start=1):
        base = name = original or f"column {position}"
        copy = 1
        while (key := cells.name_key(name)) in used or (name != original and key in reserved):
            copy += 1
            name = f"{base} ({copy})"
        if not original:
            notes.append(f"Column {position} has no name, and is called '{name}'.")
        elif name != original:
            notes.append(
                f"Column {position} repeats the name '{original}', and is called '{name}'."
            )
        names.append(name)
        used.add(key)
    return names


def named_table(
    header: Sequence[str],
    body: pd.DataFrame,
    line_of: patients.LineOf,
    options: RowOptions,
    notes: list[str],
) -> pd.DataFrame:
    """Name a grid's columns, and drop its empty margins and the rows that are not patients."""
    used = [i for i, name in enumerate(header) if name.strip() or body.iloc[:, i].notna().any()]
    names, table = [unescaped(header[i].strip()) for i in used], body.iloc[:, used]
    top = patients.text_rows(table.head(2))
    has_parts = bool(top) and surveys.is_surveymonkey(names, top[0])
    if extra := 1 if has_parts else surveys.qualtrics_rows(names, top):
        notes.append(f"Read {counted(extra, 'more row')} as part of the survey's header.")
        table = table.iloc[extra:]
    detect = options.skip_rows is None
    units: list[str] = []
    if detect:
        table = patients.drop_repeated_headers(table, [names, *top[:extra]], line_of, notes)
        below = patients.drop_units(table, line_of, notes)
        if len(below) < len(table):
            units, table = patients.text_rows(table.head(1))[0], below
    table = patients.drop_footer(table, line_of, notes, only_empty=not detect)
    if has_parts:
        names, table = surveys.surveymonkey_columns(names, top[0], table)
    table = table.set_axis(unique_names(names, notes), axis=1).reset_index(drop=True)
    stated = zip(table.columns, (find_unit(text.strip("()[] ")) for text in units), strict=False)
    infos = {name: codebook.ColumnInfo(unit=unit.symbol) for name, unit in stated if unit}
    codebook.attach(table, infos, [], [])
    return table
