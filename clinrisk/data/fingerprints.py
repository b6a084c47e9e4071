"""Keyed hashes of patients' rows, which recognize a training patient in a later file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import safetensors.numpy

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Cohort
from clinrisk.spec.schema import Schema
from clinrisk.tables.columns import Columns, Factorized


@dataclass(frozen=True)
class Fingerprints:
    """Keyed hashes of each row's answers and patient id, and whether the row was held out.

    They tell whether a later file holds the same patient, without keeping the row.
    """

    answers: Array
    ids: Array
    held_out: Array

    @classmethod
    def of(
        cls, schema: Schema, cohort: Cohort, key: str, answers: Array | None = None
    ) -> "Fingerprints":
        """No row is marked as held out. `answers` stand in for the cohort's."""
        ids = hash_ids(schema.patient_id, cohort.table, key)[cohort.table_rows]
        hashes = hash_answers(cohort.answers if answers is None else answers, key)
        return cls(hashes, ids, np.zeros(len(ids), dtype=bool))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(vars(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Fingerprints":
        return cls(**safetensors.numpy.load(content))


@dataclass(frozen=True)
class TrainingRecord:
    """The fingerprints of a model's training rows, and the key that they were hashed with."""

    fingerprints: Fingerprints
    key: str


def hash_answers(answers: Array, key: str) -> Array:
    rows = pd.util.hash_pandas_object(pd.DataFrame(np.nan_to_num(answers, nan=-np.pi)), index=False)
    return pd.util.hash_array(rows.astype("str").to_numpy(dtype=object), hash_key=key)


def hash_ids(column: str, table: pd.DataFrame, key: str) -> Array:
    """The hash of each row's patient id, or 0 where the row has no id."""
    if not column or column not in Columns(table):
        return np.zeros(len(table), dtype=np.uint64)
    ids = Factorized.of(Columns(table).get(column))
    hashes = pd.util.hash_array(np.array(ids.keys, dtype=object), hash_key=key)
    hashes[ids.is_blank] = 0
    return hashes[ids.row_codes]
