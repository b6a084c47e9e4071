"""Finds the table in a grid of cells: below any title, above any footnote."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.cells import UNKNOWN_ANSWERS
from clinrisk.base.errors import ClinriskError, counted

HEADER_SEARCH_ROWS = 40
MAX_FOOTER_ROWS = 10
TOTALS = {"total", "totals", "grand total", "sum"}


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def has_no_numbers(row: Sequence[str]) -> bool:
    return all(cells.number(cell.replace(",", ".")) is None for cell in _filled(row))


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is about as full as the table, and not a title set above a fuller one."""
    counts = [len(_filled(row)) for row in rows[: 2 * HEADER_SEARCH_ROWS]]
    if not any(counts):
        raise ClinriskError("it is empty. The first row should name the columns.")
    width = max(counts)
    for index, count in enumerate(counts[:HEADER_SEARCH_ROWS]):
        if count == 0 or (width > 1 and rows[index][0].startswith("# ") and count < width):
            continue
        following = next((i for i in range(index + 1, len(counts)) if counts[i]), None)
        if following is None:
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


def _is_title(rows: Sequence[Sequence[str]]) -> bool:
    """In one column, a blank second line may be a blank answer. A title reads like a sentence."""
    return len(_filled(rows[0])[0].split()) > 2 and not all(map(has_no_numbers, rows[3:]))


def check_header(header: Sequence[str], skipped: int, notes: list[str]) -> None:
    named = _filled(header)
    numbers = [cells.number(cell.replace(",", ".")) for cell in named]
    counting = numbers == list(range(int(numbers[0] or 0), int(numbers[0] or 0) + len(numbers)))
    values = [number for number in numbers if number is not None]
    if len(values) == len(named) and not (counting and len(named) > 2):
        raise ClinriskError("its first row holds values, not names. Add a row naming the columns.")
    if skipped:
        notes.append(f"Skipped {counted(skipped, 'line')} of text above the header.")


def trim_footer(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop the empty rows, footnotes and totals that end a sheet."""
    filled = np.zeros(len(table), dtype=np.int32)
    for _, column in table.items():
        filled += column.notna().to_numpy()
    if not filled.any():
        # Blank rows are then all that the file has to say: patients with no answers.
        return table
    end = int(np.flatnonzero(filled)[-1]) + 1
    if end < len(table):
        notes.append(f"Skipped {counted(len(table) - end, 'empty row')} at the end.")
    last = end
    while end > max(1, last - MAX_FOOTER_ROWS) and _is_footer(table, end - 1, filled):
        end = int(np.flatnonzero(np.r_[1, filled[1 : end - 1]])[-1]) + 1
    if end < last:
        count = int((filled[end:last] > 0).sum())
        notes.append(f"Skipped {counted(count, 'line')} of totals or notes below the table.")
    return table.iloc[:end]


def _is_footer(table: pd.DataFrame, row: int, filled: np.ndarray) -> bool:
    first = table.iloc[:, 0]
    text = first.iloc[row]
    if not isinstance(text, str) or table.shape[1] == 1 or (first == text).sum() > 1:
        return False
    if cells.key(text).rstrip(":") in TOTALS:
        return True
    # A lone sentence, where the column otherwise holds numbers or shorter text.
    above = first.iloc[: max(1, row - MAX_FOOTER_ROWS)].dropna().tail(1000).astype(str)
    longest = max((len(cell.split()) for cell in above), default=1)
    return filled[row] == 1 and len(text.split()) > longest + (longest > 1)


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


def named_table(header: Sequence[str], body: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Name a grid's columns, dropping the margins that have neither name nor content."""
    used = [i for i, name in enumerate(header) if name.strip() or body.iloc[:, i].notna().any()]
    table = body.iloc[:, used].set_axis(unique_names([header[i] for i in used], notes), axis=1)
    if _has_second_header(table):
        notes.append("Skipped the row below the header, which holds units or wording, not answers.")
        table = table.iloc[1:].reset_index(drop=True)
    return trim_footer(table, notes)


def _has_second_header(table: pd.DataFrame) -> bool:
    """Whether the first row has words, and no number, above columns of numbers."""
    if len(table) < 6:
        return False
    top = table.head(30).fillna("")
    first = top.iloc[0].tolist()
    numeric = [
        position
        for position in range(top.shape[1])
        if (below := _filled(top.iloc[1:, position].tolist()))
        and not any(has_no_numbers([cell]) and cells.key(cell) not in cells.BLANK for cell in below)
    ]
    worded = [p for p in numeric if cells.key(first[p]) not in cells.BLANK | UNKNOWN_ANSWERS]
    return has_no_numbers(first) and len(worded) >= 2
