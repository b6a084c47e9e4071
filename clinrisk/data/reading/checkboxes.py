"""Reads a checkbox group, from a column for each option or from one cell that lists them."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.data.problems import problems_of_cells
from clinrisk.data.reading.choices import (
    MOST_SUGGESTIONS,
    CodedReader,
    Vocabulary,
    counts_as,
    is_unknown,
    not_a_level,
)
from clinrisk.data.reading.numbers import Reading
from clinrisk.spec.levels import catch_all_position
from clinrisk.spec.schema import Checkboxes
from clinrisk.tables.columns import Columns, Factorized

NOTHING_TICKED = frozenset({"none", "none of these", "none of the above"})
# For a list that someone typed, where the schema expects a column for each option.
USUAL_SEPARATORS = ";,|"


def split_cell(cell: str, separators: str) -> Iterator[str]:
    """The parts of a delimited cell. A separator inside brackets is part of an option's name."""
    part = rf"(?:\([^()]*\)|[^{re.escape(separators)}])+"
    return (text for match in re.findall(part, cell) if (text := cells.tidy(match)))


def is_listed(question: Checkboxes, columns: Columns) -> bool:
    """Whether the table gives this group as one cell that lists the ticked options."""
    separate = any(question.option_column(option) in columns for option in question.options)
    return question.source in columns and (bool(question.separators) or not separate)


def read_option(
    question: Checkboxes, name: str, column: pd.Series, whole: pd.Series | None
) -> Reading:
    ticked, unticked = question.ticked or ("1",), question.unticked or ("0",)
    unticked += () if any(unticked) else ("0",)
    # Beside a cell that may be blank for "none", a blank option column is still unknown.
    codes = [(code, 0.0) for code in unticked if code or not question.separators]
    codes += [(code, 1.0) for code in ticked]
    reader = CodedReader(name, question, codes, [("No", 0.0), ("Yes", 1.0)])
    return reader.read(column, whole)


def read_list(question: Checkboxes, column: pd.Series) -> Reading:
    """The reading's values have the shape (rows, options)."""
    distinct, separators = Factorized.of(column), question.separators or USUAL_SEPARATORS
    options = list(enumerate(question.options))
    codes = [(code, place) for place, option in options for code in (option.name, *option.codes)]
    labels = [(text, place) for place, o in options for text in (o.text, o.short_text)]
    vocabulary, names = Vocabulary(codes, labels), [option.text for option in question.options]
    # A label may hold a separator itself, and then spans several parts of a cell.
    spanning = {
        parts: text
        for text, _ in (*codes, *labels)
        if len(parts := tuple(map(cells.loose_key, split_cell(text, separators)))) > 1
    }
    nothing = NOTHING_TICKED | set(map(cells.key, question.unticked))
    missing, unasked = set(map(cells.key, question.missing)), set(map(cells.key, question.unasked))
    ticks = np.zeros((len(distinct.values), len(options)), dtype=np.float32)
    reasons, pooled = [""] * len(ticks), [""] * len(ticks)
    for code, (cell, key) in enumerate(zip(distinct.values, distinct.keys, strict=True)):
        # "1,5" lists two options before it spells a code 1.5.
        whole = key in vocabulary.by_key or key in unasked
        if key not in nothing and (key in missing or (is_unknown(cell) and not whole)):
            ticks[code] = np.nan
            continue
        for part in [cell] if whole else _rejoined(list(split_cell(cell, separators)), spanning):
            if (place := vocabulary.meaning(part)) is not None:
                ticks[code, int(place)] = 1
            elif cells.key(part) in nothing | unasked:
                continue
            elif (other := catch_all_position(question, part)) is not None:
                ticks[code, other], pooled[code] = 1, counts_as(part, names[other])
            else:
                paired = ((text, names[place]) for text, place in codes)
                reasons[code] = not_a_level(part, names, paired, suggest=code < MOST_SUGGESTIONS)
        if reasons[code]:
            # The odd part may be a misspelling of any option that isn't ticked.
            ticks[code, ticks[code] == 0] = np.nan
    return Reading(
        ticks[distinct.row_codes],
        problems_of_cells(question.name, reasons, distinct.row_codes),
        pooled=problems_of_cells(question.name, pooled, distinct.row_codes),
    )


def _rejoined(parts: list[str], spanning: dict[tuple[str, ...], str]) -> Iterator[str]:
    keys, start = tuple(map(cells.loose_key, parts)), 0
    while start < len(parts):
        runs = [run for run in spanning if keys[start : start + len(run)] == run]
        longest = max(runs, key=len, default=())
        yield spanning[longest] if longest else parts[start]
        start += len(longest) or 1


def ticks_unasked(question: Checkboxes, columns: Columns) -> Array:
    """Whether each row ticks an option that the form doesn't ask."""
    if question.separators and question.source in columns and question.unasked:
        column = Factorized.of(columns.get(question.source))
        unasked = set(map(cells.key, question.unasked))
        parts = ([cell, *split_cell(cell, question.separators)] for cell in column.values)
        by_cell = np.array([not unasked.isdisjoint(map(cells.key, listed)) for listed in parts])
        return by_cell[column.row_codes]
    is_ticked = np.zeros(len(columns.table), dtype=bool)
    ticked = cells.YES | set(map(cells.key, question.ticked or ("1",)))
    for name in question.unasked:
        if name in columns:
            is_ticked |= Factorized.of(columns.get(name)).rows_with(ticked)
    return is_ticked
