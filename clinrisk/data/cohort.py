"""The rows of a table that can be learned from or evaluated on, with a count of the rest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinrisk import cells
from clinrisk.data.answers import read_answers
from clinrisk.data.columns import Columns, Distinct
from clinrisk.data.layout import Array, Layout
from clinrisk.data.outcome import read_outcome
from clinrisk.errors import ClinriskError, counted


@dataclass(frozen=True)
class Cohort:
    answers: Array
    outcome: Array
    patients: Array
    table_rows: Array
    left_out: dict[str, int]
    warnings: list[str]


def read_cohort(layout: Layout, table: pd.DataFrame) -> Cohort:
    schema = layout.schema
    outcome = read_outcome(schema.outcome, table)
    answers = read_answers(layout, table)
    kept = ~np.isnan(outcome)
    left_out = {"the outcome is blank": int((~kept).sum())}
    left_out = {reason: count for reason, count in left_out.items() if count}
    if not kept.any():
        raise ClinriskError(
            f"No row has a value for the outcome '{schema.outcome.column}'. Fill in that column."
        )
    warnings = [f"{counted(count, 'row')} left out: {why}." for why, count in left_out.items()]
    return Cohort(
        answers=answers.values[kept],
        outcome=outcome[kept],
        patients=_patients(schema.patient_id, table)[kept],
        table_rows=np.flatnonzero(kept),
        left_out=left_out,
        warnings=warnings + answers.warnings(),
    )


def _patients(id_column: str, table: pd.DataFrame) -> Array:
    """A number for each row's patient. A row without an id is a patient of its own."""
    own = np.arange(len(table))
    columns = Columns(table)
    if not id_column or id_column not in columns:
        return own
    ids = Distinct.of(columns.get(id_column))
    known = pd.Series([None if key in cells.BLANK else key for key in ids.keys], dtype=object)
    patients = pd.factorize(known)[0][ids.row_codes]
    return np.where(patients < 0, len(known) + own, patients)
