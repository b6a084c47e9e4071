"""Folds that balance the outcome and keep each patient on one side."""

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.tables.columns import Columns, Factorized


def assign_folds(outcome: Array, patients: Array, folds: int, seed: int) -> Array:
    """The fold of each row.

    Patients are sorted by their mean outcome, at random within ties, and dealt out in turn. That
    stratifies a score as well as an event, and stays fast with millions of patients.
    """
    rng = np.random.default_rng(seed)
    _, patient_of_row = np.unique(patients, return_inverse=True)
    means = np.bincount(patient_of_row, outcome) / np.bincount(patient_of_row)
    order = np.lexsort((rng.random(len(means)), means))
    deals = np.tile(np.arange(folds), (-(-len(means) // folds), 1))
    fold_of_patient = np.empty(len(means), dtype=np.int64)
    fold_of_patient[order] = rng.permuted(deals, axis=1).ravel()[: len(means)]
    return fold_of_patient[patient_of_row]


def patient_numbers(id_column: str, table: pd.DataFrame) -> Array:
    """A number for each row's patient. A row without an id is a patient of its own."""
    row_numbers = np.arange(len(table))
    columns = Columns(table)
    if not id_column or id_column not in columns:
        return row_numbers
    column = columns.get(id_column)
    if pd.api.types.is_numeric_dtype(column):
        patients = pd.factorize(column)[0]
    else:
        ids = Factorized.of(column)
        known = pd.Series(ids.keys, dtype=object).mask(ids.is_blank)
        patients = pd.factorize(known)[0][ids.row_codes]
    return np.where(patients < 0, len(table) + 1 + row_numbers, patients)
