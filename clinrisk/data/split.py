"""Folds that balance the outcome and keep each patient on one side."""

import numpy as np

from clinrisk.base.arrays import Array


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
