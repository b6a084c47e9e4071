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
    """In `group`, of shape (rows, options), make those zeros unknown."""
    unknown = unopened_rows(question, columns)
    for name in question.unknown_options:
        if name in columns:
            unknown |= ~_holds(columns, name, _UNTICKED)
    group[unknown[:, None] & (group == 0)] = np.nan


def unopened_rows(question: Checkboxes, columns: Columns) -> Array:
    """REDCap exports a form that nobody opened as incomplete, with zeros for its checkboxes."""
    if not question.form_status or question.form_status not in columns:
        return np.zeros(len(columns.table), dtype=bool)
    unopened = _holds(columns, question.form_status, _INCOMPLETE)
    for name in (*map(question.option_column, question.options), *question.form_fields):
        if name in columns and unopened.any():
            unopened &= _holds(columns, name, _UNTICKED if is_checkbox(name) else cells.BLANK)
    return unopened


def _holds(columns: Columns, name: str, keys: frozenset[str]) -> Array:
    return Factorized.of(columns.get(name)).spread(keys.__contains__) == 1
