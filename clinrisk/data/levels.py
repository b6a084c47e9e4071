"""Reads the cells of a choice that its list of levels doesn't settle."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.data.columns import UNREADABLE, Factorized
from clinrisk.spec.schema import Checkboxes, Choice

# By difflib's ratio, one wrong letter in four gives this.
MISSPELLING_SIMILARITY = 0.75


def is_misspelling(cell: str, known: Iterable[str]) -> bool:
    """Whether a cell is nearly a known answer. Codes are all alike, so none is a misspelling.

    >>> is_misspelling("Curent", ["Current"]), is_misspelling("E11.8", ["E11.9"])
    (True, False)
    """
    text = cells.loose_key(cell)
    if not re.search(r"[^\W\d]{2}", text) or re.fullmatch(r"\S*\d\S*", text):
        return False
    digits = re.findall(r"\d", text)
    alike = [key for key in map(str.casefold, known) if re.findall(r"\d", key) == digits]
    return bool(get_close_matches(text, alike, n=1, cutoff=MISSPELLING_SIMILARITY))


def catch_all_position(question: Choice | Checkboxes, cell: str) -> int | None:
    """The level or option that takes an unlisted answer, if there is one and it applies."""
    entries = question.levels if isinstance(question, Choice) else question.options
    position = next((n for n, entry in enumerate(entries) if entry.catch_all), None)
    if position is None:
        return None
    if isinstance(question, Choice):
        known = [code for x in question.levels if not x.catch_all for code in x.file_codes]
    else:
        known = [c for x in question.options if not x.catch_all for c in (x.name, *x.codes)]
    return None if is_misspelling(cell, known) else position


def settled_levels(question: Choice, column: Factorized, values: Array, *, is_text: bool) -> Array:
    """Correct each row's level, or `UNREADABLE`, for exact codes and for a catch-all level."""
    if not question.exact_codes and not any(level.catch_all for level in question.levels):
        return values
    meanings = np.full(len(column.values), np.nan)
    meanings[column.row_codes] = values
    codes = [(code, n) for n, x in enumerate(question.levels) for code in (x.label, *x.file_codes)]
    exact = {cells.code_key(code): position for code, position in codes}
    for index in np.flatnonzero(~np.isnan(meanings)):
        cell = column.values[index]
        if question.exact_codes and is_text:
            meanings[index] = exact.get(cells.code_key(cell), UNREADABLE)
        elif question.exact_codes:
            # A number has lost its zeros, so nothing says which of 250.1 and 250.10 it was.
            alike = {position for code, position in codes if cells.key(code) == column.keys[index]}
            if len(alike) > 1:
                meanings[index] = UNREADABLE
                continue
        if meanings[index] == UNREADABLE:
            position = catch_all_position(question, cell)
            meanings[index] = UNREADABLE if position is None else position
    return meanings[column.row_codes]
