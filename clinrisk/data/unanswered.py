"""Finds the rows where a checkbox group's zeros don't mean "no"."""

import numpy as np

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.spec.schema import Checkboxes
from clinrisk.tables.columns import Columns, Factorized
from clinrisk.tables.formats.redcap import is_checkbox

_UNTICKED = cells.BLANK | cells.NO | {"0"}
_INCOMPLETE = frozenset({"0", "incomplete"})


def blank_unanswered(question: Checkboxes, columns: Columns, group: Array) -> None:
    """In `group`, of shape (rows, options), make the zeros of an unanswered row unknown.

    A row is unanswered if its form was never opened, or it ticks an option such as "Don't know".
    """
    unknown = unopened_rows(question, columns)
    for name in question.unknown_options:
        if name in columns:
            unknown |= ~Factorized.of(columns.get(name)).rows_with(_UNTICKED)
    group[unknown[:, None] & (group == 0)] = np.nan


def unopened_rows(question: Checkboxes, columns: Columns) -> Array:
    """REDCap exports a form that nobody opened as incomplete, with zeros for its checkboxes."""
    if not question.form_status or question.form_status not in columns:
        return np.zeros(len(columns.table), dtype=bool)
    unopened = Factorized.of(columns.get(question.form_status)).rows_with(_INCOMPLETE)
    for name in (*map(question.option_column, question.options), *question.form_fields):
        if name in columns and unopened.any():
            empty = _UNTICKED if is_checkbox(name) else cells.BLANK
            unopened &= Factorized.of(columns.get(name)).rows_with(empty)
    return unopened
