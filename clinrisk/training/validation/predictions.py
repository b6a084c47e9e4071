"""A training run's held-out predictions, as a table for analysis elsewhere."""

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Cohort, Rows
from clinrisk.spec.schema import Schema
from clinrisk.tables.columns import Columns
from clinrisk.tables.write import join_columns
from clinrisk.training.validation.cross_validation import HeldOut


def held_out_predictions(
    schema: Schema, cohort: Cohort, held_out: HeldOut, by_site: HeldOut | None
) -> pd.DataFrame:
    """A line for each row that some model never saw. `row` counts the table's rows from 1."""
    outcome_type, name = held_out.rows.outcome_type, result_name(schema, held_out.rows)
    results: dict[str, Array | pd.Series] = {"row": cohort.table_rows + 1}
    if (times := outcome_type.times(cohort.outcome)) is not None:
        results["time"] = times
    outcome = outcome_type.without_times(cohort.outcome)
    results["outcome"] = outcome.astype(int) if outcome_type.has_classes else outcome
    folds = pd.Series(np.argmax(held_out.tests, axis=0) + 1, dtype="Int64").where(held_out.tested)
    results |= {"fold": folds, name: held_out.predicted}
    if by_site:
        results[f"{name}_by_site"] = by_site.predicted
    table = with_identifying_columns(pd.DataFrame(results), schema, cohort)
    return table[held_out.tested | (by_site.tested if by_site else False)]


def result_name(schema: Schema, rows: Rows) -> str:
    if schema.outcome.case_control:
        return "sample_risk"
    return "risk" if rows.outcome_type.has_classes else "prediction"


def with_identifying_columns(results: pd.DataFrame, schema: Schema, cohort: Cohort) -> pd.DataFrame:
    """Results for each of the cohort's rows, with the file's id, design and score columns."""
    columns = Columns(cohort.table)
    names = [
        n
        for n in (
            schema.patient_id,
            schema.validate_by,
            schema.weight,
            schema.outcome.entry,
            *schema.compare,
        )
        if n
    ]
    copies = pd.DataFrame({n: columns.get(n).iloc[cohort.table_rows].array for n in names})
    return join_columns(results, copies)
