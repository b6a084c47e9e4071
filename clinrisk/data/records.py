"""Joins the rows that REDCap exports for one record's events and repeating forms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, counted, listing
from clinrisk.base.notices import Cure
from clinrisk.spec.schema import Schema
from clinrisk.tables.codebook import unread_columns
from clinrisk.tables.columns import Columns, Factorized
from clinrisk.tables.formats.redcap import row_markers


@dataclass(frozen=True)
class JoinedRecords:
    """`table` has the file's rows. The `absorbed` rows gave their values to the outcome's row."""

    table: pd.DataFrame
    absorbed: Array
    note: str


def joined_records(
    schema: Schema, table: pd.DataFrame, records: Array, kept: Array, outcome: Array
) -> JoinedRecords | None:
    """None unless some question is answered only in other rows than the outcome's."""
    markers = row_markers([*map(str, table.columns), *unread_columns(table)])
    with_outcome, columns = kept & ~np.isnan(outcome), Columns(table)
    if not markers or not with_outcome.any():
        return None
    asked = [name for name in schema.answer_columns if name in columns]
    values = {name: _value_numbers(columns.get(name), kept) for name in asked}
    shared = np.isin(records, records[with_outcome])
    answered = [field for field in values.values() if field[shared].count()]
    if all(field[with_outcome].count() for field in answered):
        return None

    values[schema.outcome.column] = pd.Series(outcome).where(kept)
    varying = [
        n for n, field in values.items() if field.where(shared).groupby(records).nunique().max() > 1
    ]
    if varying:
        raise ClinriskError(
            f"This REDCap export has a row for each event or repeating form ({listing(markers)}), "
            "and the outcome is not in the same row as the answers. A record's rows can't be "
            f"joined, since they differ in {listing(varying, 12)}. Leave out those columns",
            Cure("drop"),
            ", or the rows that you don't mean",
            Cure("skip", f"{markers[-1]}=VALUE"),
            ".",
        )

    rows = np.flatnonzero(with_outcome)
    leading = np.zeros(len(table), dtype=bool)
    leading[rows[np.unique(records[rows], return_index=True)[1]]] = True
    joined, row_numbers = table.copy(deep=False), pd.Series(np.arange(len(table)))
    for position, (_, column) in enumerate(table.items()):
        numbers = _value_numbers(column, kept)
        source = row_numbers.where(numbers.notna()).groupby(records).transform("first")
        single = numbers.groupby(records).transform("nunique") == 1
        taken = source.where(leading & single, row_numbers).astype(int)
        joined.isetitem(position, column.array.take(taken.to_numpy()))
    absorbed = kept & shared & ~leading
    note = (
        f"REDCap's rows were joined by '{schema.patient_id}', which gave "
        f"{counted(int(leading.sum()), 'record')}: each field has one value across a record's "
        "events and forms. Check that every answer was known before the outcome. Scoring takes "
        "each row as it is, so give it a row for each patient."
    )
    return JoinedRecords(joined, absorbed, note)


def _value_numbers(column: pd.Series, kept: Array) -> pd.Series:
    """A number for each row's value, or NaN where it is blank or the row is not kept."""
    distinct = Factorized.of(column)
    numbers = {key: float(n) for n, key in enumerate(distinct.keys) if key not in cells.BLANK}
    return pd.Series(distinct.spread(lambda key: numbers.get(key, np.nan))).where(kept)
