"""Tells patients from the other rows below a header: units, repeated headers, totals and notes.

A row is skipped only on positive evidence. A row that may be a patient is refused, by its line.
Tables here hold text, and their index is each row's position below the header.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError, counted, listing, shorten
from clinrisk.base.notices import Cure, Notice, Quoted

# The file's line for a position. Counting lines can take a second pass, so it is done on demand.
LineOf = Callable[[int], int]

SAMPLE_ROWS = 200
MAX_FOOTER_ROWS = 10
# After this many empty rows, a lone cell is more likely a slip than a patient.
STRAY_GAP = 20
TOTALS = {"total", "totals", "grand total", "sum", "subtotal"}
# Each label, with the pandas method that computes it.
STATISTICS = {"average": "mean", "sd": "std", "std dev": "std"} | {
    name: name for name in ("mean", "median", "min", "max", "count")
}
_SUMMARIES = TOTALS | set(STATISTICS)
_SUMMARY_LABELS = {
    spell(label) + colon
    for label in _SUMMARIES
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
}
_NOTE = re.compile(
    r"[*†‡©]+\s*\w|# |(sources?|notes?|footnotes?|abbreviations|legend)\s*:|end of (report|file)"
    r"|(report |data )?(exported|generated|printed|downloaded)\b|total( \w+)?\s*[:=]\s*\d|page \d"
    r"|\(?\d+ (rows?|records?)\b",
    re.IGNORECASE,
)
_MEASURE = (
    r"(?:[kcdmµμunpf]?(?:g|l|m|mol|eq|iu|u|s|pa)[23²³]?|%|mm ?hg|bpm|°[cf]|lbs?|in|ft|oz|min|h|hrs?"
    r"|yrs?|(?:year|month|week|day|hour|minute|second|point|beat|cell|pound)s?|inches|percent)"
)
_UNIT = re.compile(rf"[(\[]?{_MEASURE}(?:/[\d. ]*{_MEASURE})*[)\]]?", re.IGNORECASE)
_RULE = re.compile(r"[-=_`*]{3,}")
_NUMBER_LIKE = re.compile(r"[<>≤≥=~+\-−\s]*[.,]?\d")
_NO_ANSWER = cells.BLANK | cells.UNKNOWN_ANSWERS


def is_number(cell: str) -> bool:
    return cells.number(cell.replace(",", ".")) is not None


def holds_numbers(column: Sequence[str]) -> bool:
    answers = [cell for cell in column if cells.key(cell) not in _NO_ANSWER]
    return bool(answers) and sum(map(is_number, answers)) >= 0.8 * len(answers)


def text_rows(table: pd.DataFrame) -> list[list[str]]:
    return table.to_numpy(dtype=object, na_value="").tolist()


def words_above_numbers(row: Sequence[str], below: Sequence[Sequence[str]]) -> list[str]:
    """A row's words in columns of numbers, or none if any cell shows that it is a patient."""
    answers = {p: cell for p, cell in enumerate(row) if cells.key(cell) not in _NO_ANSWER}
    if any(map(_NUMBER_LIKE.match, answers.values())):
        return []
    words = []
    for position, cell in answers.items():
        column = [other[position] for other in below]
        if cells.key(cell) in map(cells.key, column):
            return []
        if holds_numbers(column):
            words.append(cell)
    return words


def _unsure(line: int, row: Sequence[str], what: str, also: str = "") -> ClinriskError:
    return ClinriskError(
        f"line {line}",
        Quoted(f" ({listing(filter(None, row), 3)})"),
        f" could be a patient or {what}. ",
        also,
        "Skip that line",
        Cure("skip_rows", str(line)),
        ", or say that every row is a patient",
        Cure("skip_rows", "none"),
        ".",
    )


def drop_units(table: pd.DataFrame, line_of: LineOf, notes: list[str]) -> pd.DataFrame:
    if len(table) < 2:
        return table
    first, *below = text_rows(table.head(30))
    filled = list(filter(None, first))
    over_numbers = [
        cell for p, cell in enumerate(first) if cell and holds_numbers([row[p] for row in below])
    ]
    units = [cell for cell in over_numbers if _UNIT.fullmatch(cell)]
    only_units = units == [cell for cell in filled if cell != "-"]
    if units and (len(units) >= 2 or only_units) and not any(map(is_number, filled)):
        line = line_of(table.index[0])
        quoted = Quoted(f" ({listing(units, 3)})")
        notes.append(Notice(f"Skipped line {line}, which holds units", quoted, ", not answers."))
        return table.iloc[1:]
    words = set(words_above_numbers(first, below))
    # A row of units has a dash for a number that has none, and some exports underline the header.
    only_dashes = len(over_numbers) >= 2 and not "".join(filled).strip("-")
    only_dashes &= not any(cell in row for row in below for cell in set(filled))
    # Names differ from each other, while "not done" repeats.
    if len(below) >= 3 and (len(words) >= 2 or words & set(units) or only_dashes):
        line = line_of(table.index[0])
        also = Notice("If it names the columns, make it the header", Cure("header_row", line), ". ")
        raise _unsure(line, first, "a second header", also)
    return table


def drop_repeated_headers(
    table: pd.DataFrame, headers: list[list[str]], line_of: LineOf, notes: list[str]
) -> pd.DataFrame:
    """Files that were joined end to end keep their headers."""
    repeats: list[int] = []
    for header in headers:
        named = [position for position, name in enumerate(header) if name]
        if not named:
            continue
        rows = table[table.iloc[:, named[0]].isin(spellings(header[named[0]]))]
        names = list(map(cells.name_key, header))
        for position, row in zip(rows.index, text_rows(rows), strict=True):
            keys = [cells.name_key(cell.removeprefix("\ufeff")) for cell in row]
            if keys == names:
                repeats.append(position)
            elif len(named) > 2 and sum(bool(n) and n in names for n in set(keys)) > len(named) / 2:
                raise _unsure(line_of(position), row, "the header of a table with other columns")
    if not repeats:
        return table
    first = line_of(min(repeats))
    # In one column, the name may well be an answer too.
    others = table.iloc[:, 0].drop(repeats).dropna().head(SAMPLE_ROWS).tolist()
    if table.shape[1] == 1 and not holds_numbers(others):
        raise _unsure(first, headers[0], "the header again")
    notes.append(f"Skipped {counted(len(repeats), 'repeat')} of the header (first: line {first}).")
    return table.drop(repeats)


def spellings(name: str) -> set[str]:
    """How a column's name may be written where the header is repeated."""
    return {name, name.lower(), name.upper(), name.title(), f"\ufeff{name}", f'\ufeff"{name}"'}


def has_summary_label(column: pd.Series) -> bool:
    return bool(column.isin(_SUMMARY_LABELS).any())


def drop_footer(
    table: pd.DataFrame, line_of: LineOf, notes: list[str], *, only_empty: bool
) -> pd.DataFrame:
    """Drop the empty rows, totals and notes that end a sheet."""
    filled = np.zeros(len(table), dtype=np.int32)
    for _, column in table.items():
        filled += column.notna().to_numpy()
    used = np.flatnonzero(filled)
    if not len(used):
        # Blank rows are then all that the file has to say: patients with no answers.
        return table
    if empty := len(table) - int(used[-1]) - 1:
        notes.append(f"Skipped {counted(empty, 'empty row')} at the end.")
    if not only_empty and table.shape[1] > 1:
        if footer := _footer_rows(table, used, line_of, notes):
            first = table.iloc[used[-footer]]
            notes.append(
                Notice(
                    f"Skipped {counted(footer, 'line')} of totals or notes below the table, "
                    f"from line {line_of(first.name)}",
                    Quoted(f" ('{shorten(first.dropna().iloc[0])}')"),
                    ". If they are patients, say that no row is to be skipped",
                    Cure("skip_rows", "none"),
                    ".",
                )
            )
            used = used[:-footer]
        _refuse_subtotals(table.iloc[: used[-1] + 1], line_of)
    if table.shape[1] > 1 and (blank := int(used[-1]) + 1 - len(used)):
        line = line_of(table.index[np.argmin(filled)])
        notes.append(
            f"Kept {counted(blank, 'empty row')} between others (first: line {line}), each as a "
            "patient with no answers."
        )
    return table.iloc[: used[-1] + 1]


def _refuse_subtotals(table: pd.DataFrame, line_of: LineOf) -> None:
    first = table.iloc[:, 0]
    labelled = table[first.isin(_SUMMARY_LABELS)]
    if labelled.empty:
        return
    numeric = holds_numbers(first.drop(labelled.index).dropna().head(SAMPLE_ROWS).tolist())
    for position, row in zip(labelled.index, text_rows(labelled), strict=True):
        only_numbers = all(map(is_number, filter(None, row[1:])))
        if only_numbers and (numeric or (_label(row[0]) == "subtotal" and not all(row))):
            raise _unsure(line_of(position), row, "a subtotal")


def _label(cell: str) -> str:
    return cells.key(cell).rstrip(":")


def _could_be_footer(row: Sequence[str]) -> bool:
    text, *rest = filter(None, row)
    if not rest or _label(text) in _SUMMARIES:
        return True
    # A note may be cut in two by a comma.
    return bool(_NOTE.match(row[0])) and len(rest) < len(row) / 2


def _footer_rows(table: pd.DataFrame, used: np.ndarray, line_of: LineOf, notes: list[str]) -> int:
    """How many of the last rows with content, whose positions are `used`, are not patients."""
    tail = text_rows(table.iloc[used[1:][-MAX_FOOTER_ROWS:]])
    candidates = next(
        (n for n, row in enumerate(tail[::-1]) if not _could_be_footer(row)), len(tail)
    )
    footer = 0
    for count in range(candidates, 0, -1):
        row, position, previous = tail[-count], used[-count], used[-count - 1]
        above = table.iloc[: used[-(footer or count) - 1] + 1]
        line = line_of(table.index[position])
        text = next(filter(None, row))
        if (above.iloc[:, row.index(text)] == text).any() and position - previous <= STRAY_GAP:
            is_footer = False
        elif _label(text) in _SUMMARIES:
            is_footer = _is_summary(row, above, line, below_footer=bool(footer))
        else:
            breaks = "".join(table.iloc[previous].dropna()).count("\n")
            gap = line - line_of(table.index[previous]) - breaks - 1
            is_footer = _is_note(row, above, line, gap or bool(footer), notes)
        if footer and not is_footer:
            first = line_of(table.index[used[-footer]])
            raise _unsure(first, tail[-footer], "a note, though a patient seems to follow it")
        footer = footer or count * is_footer
    return footer


def _is_summary(row: list[str], above: pd.DataFrame, line: int, *, below_footer: bool) -> bool:
    label, *others = [position for position, cell in enumerate(row) if cell]
    if not all(is_number(row[p]) or cells.key(row[p]) in _NO_ANSWER for p in others):
        return False
    if not others:
        return label == 0 and _label(row[label]) in TOTALS
    name, matches, within_range = _label(row[label]), [], []
    for position in others:
        column = pd.to_numeric(above.iloc[:, position].str.replace(",", "."), errors="coerce")
        if (value := cells.number(row[position].replace(",", "."))) is not None:
            within_range.append(value <= 2 * column.max())
            if name in TOTALS:
                matches.append(value > column.max() and np.isclose(value, column.sum(), rtol=1e-3))
            else:
                # The statistic may be rounded to the digits shown.
                half_step = 0.51 / 10 ** len(re.sub(r"^[^.,]*[.,]?", "", row[position]))
                matches.append(abs(value - column.agg(STATISTICS[name])) <= half_step)
    agrees = 2 * sum(matches) > len(matches)
    in_numbers = holds_numbers(above.iloc[:, label].dropna().tail(SAMPLE_ROWS).tolist())
    if below_footer or in_numbers or (name in TOTALS and agrees):
        return True
    if not agrees and all(within_range):
        return False
    raise _unsure(line, row, "a summary of the rows above")


def _is_note(row: list[str], above: pd.DataFrame, line: int, gap: int, notes: list[str]) -> bool:
    if gap >= STRAY_GAP and not _NOTE.match(row[0]):
        raise _unsure(line, row, f"a stray cell, after {gap:,} empty rows")
    column = above.iloc[:, 0].dropna().tail(SAMPLE_ROWS).tolist()
    longest = max((len(cell.split()) for cell in column), default=1)
    words = len(row[0].split())
    if _RULE.fullmatch(row[0]) or (words > 1 and _NOTE.match(row[0]) and (gap or longest < 3)):
        return True
    is_long = words > longest + 1
    if not is_long and (not gap or not words or _NUMBER_LIKE.match(row[0])):
        return False
    if is_long and gap and longest < 3:
        return True
    is_identifier = longest == 1 < words and len(set(column)) == len(column) > 5
    if (is_long and gap) or is_identifier or holds_numbers(column):
        raise _unsure(line, row, "a note")
    notes.append(
        Notice(
            f"Line {line} holds only ",
            Quoted(f"'{shorten(row[0])}'", "one cell"),
            ", and was read as a patient. If it is a note, skip it",
            Cure("skip_rows", str(line)),
            ".",
        )
    )
    return False
