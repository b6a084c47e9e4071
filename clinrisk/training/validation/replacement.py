"""A fair comparison of a new model with the one it would replace: on patients new to both."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import safetensors.numpy

from clinrisk.assessment.predictor import Predictor
from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, counted
from clinrisk.data.answers import read_answers
from clinrisk.data.cohort import Cohort
from clinrisk.evaluation.metrics import compare
from clinrisk.outcomes.base import FEWEST_EVENTS
from clinrisk.spec.card import Comparison
from clinrisk.spec.schema import Schema
from clinrisk.tables.columns import Columns, Factorized
from clinrisk.training.fit import TrainingRun

FEWEST_PATIENTS = 50


@dataclass(frozen=True)
class Fingerprints:
    """Keyed hashes of each row's answers and patient id, and whether the row was held out.

    They tell whether a later file holds the same patient, without keeping the row.
    """

    answers: Array
    ids: Array
    held_out: Array

    @classmethod
    def of_run(cls, run: TrainingRun, table: pd.DataFrame, key: str) -> "Fingerprints":
        ids = _hash_ids(run.predictor.schema.patient_id, table, key)[run.cohort.table_rows]
        return cls(_hash_answers(run.cohort.answers, key), ids, ~np.isnan(run.held_out))

    @classmethod
    def of(
        cls, schema: Schema, cohort: Cohort, key: str, answers: Array | None = None
    ) -> "Fingerprints":
        """Of rows that have no held-out predictions. `answers` stand in for the cohort's."""
        ids = _hash_ids(schema.patient_id, cohort.table, key)[cohort.table_rows]
        hashes = _hash_answers(cohort.answers if answers is None else answers, key)
        return cls(hashes, ids, np.zeros(len(ids), dtype=bool))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(vars(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Fingerprints":
        return cls(**safetensors.numpy.load(content))


def _hash_answers(answers: Array, key: str) -> Array:
    rows = pd.util.hash_pandas_object(pd.DataFrame(np.nan_to_num(answers, nan=-np.pi)), index=False)
    return pd.util.hash_array(rows.astype("str").to_numpy(dtype=object), hash_key=key)


def _hash_ids(column: str, table: pd.DataFrame, key: str) -> Array:
    """0 where a row has no id."""
    if not column or column not in Columns(table):
        return np.zeros(len(table), dtype=np.uint64)
    ids = Factorized.of(Columns(table).get(column))
    hashes = pd.util.hash_array(np.array(ids.keys, dtype=object), hash_key=key)
    hashes[[each in cells.BLANK for each in ids.keys]] = 0
    return hashes[ids.row_codes]


def compare_with_predecessor(
    run: TrainingRun, table: pd.DataFrame, old: Predictor, seen: Fingerprints, key: str
) -> Comparison:
    """Raises ClinriskError with the reason where no fair comparison exists."""
    cohort, new_schema = run.cohort, run.predictor.schema
    rows = cohort.table.iloc[cohort.table_rows]
    old_outcome = old.outcome_type.read(rows, np.ones(len(rows), dtype=bool))
    same_type = type(old.outcome_type) is type(run.predictor.outcome_type)
    same_type &= old.outcome_type.spec.follow_up_needed == new_schema.outcome.follow_up_needed
    if not same_type or not np.array_equal(old_outcome, cohort.outcome):
        raise ClinriskError("The two models don't predict the same outcome.")
    read = read_answers(old.layout, rows)
    old_id = old.schema.patient_id
    ids = _hash_ids(old_id if old_id in Columns(table) else new_schema.patient_id, rows, key)
    by_id = bool(ids.any() and seen.ids.any())
    if not by_id and (read.absent or seen.ids.any()):
        raise ClinriskError(
            "This file lacks the patient id or some columns that the earlier data had, so the "
            "patients that it has already seen can't be recognized."
        )
    # Matching on answers as well catches patients who were renumbered between exports.
    known = np.isin(_hash_answers(read.values, key), seen.answers)
    known |= (ids > 0) & np.isin(ids, seen.ids)
    fresh = ~np.isin(cohort.rows.patients, cohort.rows.patients[known]) & ~np.isnan(run.held_out)

    new_rows = cohort.rows.take(fresh)
    patients = len(np.unique(new_rows.patients))
    smallest_cell = old.outcome_type.smallest_cell(new_rows.outcome)
    if patients < FEWEST_PATIENTS or smallest_cell < FEWEST_EVENTS:
        raise ClinriskError(
            f"Only {counted(patients, 'held-out patient')} in this file weren't in its data. "
            f"It takes {FEWEST_PATIENTS}, with {FEWEST_EVENTS} of each outcome."
        )
    notes = [f"Left out: {counted(int(known.sum()), 'row')} that the earlier model has seen."]
    if not by_id:
        notes.append(
            "Without a patient id they were recognized by identical answers. A patient whose "
            "answers have changed counts as new, which favours the earlier model."
        )
    notes += [f"For the earlier model: {warning}" for warning in read.warnings(quote_cells=False)]
    predictions = run.held_out[fresh], old.ensemble.predict(read.values[fresh])
    return compare(new_rows, *predictions, run.predictor.card.outcome_mean).changed(notes=notes)
