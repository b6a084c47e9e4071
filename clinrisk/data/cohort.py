"""The rows of a table that can be learned from or evaluated on, with a count of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Count, Notice
from clinrisk.data.answers import Answers, read_answers
from clinrisk.data.eligibility import exclusions
from clinrisk.data.filters import kept_rows
from clinrisk.data.headers import Headers
from clinrisk.data.layout import Layout
from clinrisk.data.leaving import with_leaving
from clinrisk.data.records import joined_records
from clinrisk.data.split import assign_folds, patient_numbers
from clinrisk.data.weights import normalized, read_weights, refuse_unsound_weights
from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.binary import Binary
from clinrisk.outcomes.censoring import AtHorizon
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.schema import Schema
from clinrisk.tables.columns import Columns


@dataclass(frozen=True)
class Rows:
    """Answers of shape (rows, items), each row's outcome, and a number for each row's patient.

    `sampling` has each row's sampling weight, or is None if the rows count alike.
    """

    answers: Array
    outcome: Array
    patients: Array
    outcome_type: OutcomeType
    sampling: Array | None = None

    @classmethod
    def of_outcomes(cls, outcome: Array, outcome_type: OutcomeType) -> "Rows":
        """Independent rows whose answers are not at hand."""
        return cls(np.empty((len(outcome), 0)), outcome, np.arange(len(outcome)), outcome_type)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        answers, outcome, patients = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("answers", "outcome", "patients")
        )
        weights = [part.sampling for part in parts if part.sampling is not None]
        sampling = np.concatenate(weights) if weights else None
        return cls(answers, outcome, patients, parts[0].outcome_type, sampling)

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Array) -> "Rows":
        sampling = None if self.sampling is None else self.sampling[rows]
        parts = self.answers[rows], self.outcome[rows], self.patients[rows]
        return Rows(*parts, self.outcome_type, sampling)

    def sample(self, most: int, seed: int) -> "Rows":
        return self.take(np.random.default_rng(seed).permutation(len(self))[:most])

    def folds(self, count: int, seed: int) -> Array:
        """Each row's fold, stratified by outcome and grouped by patient."""
        return assign_folds(self.outcome_type.strata(self.outcome), self.patients, count, seed)

    @property
    def mean(self) -> float:
        """The mean outcome. For a forecast, the cumulative incidence at the horizon."""
        return self.outcome_type.mean(self.outcome, self.sampling)

    @property
    def weighted(self) -> tuple[Array, Array]:
        """Each row's outcome as a number, and its weight in a measure, with a mean of 1."""
        return self.outcome_type.weighted(self.outcome, self.sampling)

    @property
    def has_unequal_weights(self) -> bool:
        """A column of ones makes the rows no more like a population than they were."""
        return self.sampling is not None and bool(np.ptp(self.sampling))

    @property
    def population_weights(self) -> Array:
        return self.outcome_type.population_weights(self.outcome, self.sampling)

    @property
    def fitting_weights(self) -> Array:
        """The sampling weights, on the scale at which a likelihood is as sure as these rows allow.

        That is Rao and Scott's correction for the mean outcome. A prior or a penalty then has its
        usual strength, whatever the sum of the weights.
        """
        if self.sampling is None:
            return np.ones(len(self))
        errors = (self.weighted[0] - self.mean) ** 2 + 1e-12
        return self.sampling * (self.sampling @ errors) / (self.sampling**2 @ errors)

    @property
    def has_late_entry(self) -> bool:
        return self.outcome_type.spec.is_forecast and bool(self.outcome["entry"].any())

    @property
    def at_horizon(self) -> AtHorizon:
        """For a forecast's rows."""
        return TimeToEvent(self.outcome_type.spec).at_horizon(self.outcome, self.sampling)

    def settled(self) -> "Rows":
        """The rows whose outcome is known by the horizon, with that outcome as a number."""
        values, weights = self.weighted
        if weights.all() and values is self.outcome:
            return self
        return replace(self, outcome=values).take(weights > 0)

    @property
    def effective_size(self) -> float:
        return self.outcome_type.effective_size(self.outcome)


@dataclass(frozen=True)
class Cohort:
    """The usable rows of a table. `read` has their problems, under the table's row numbers.

    `table` is the table that was read, in which a REDCap record's rows may have been joined.
    `schema` is what read it, with any codes that were given for this file alone.
    """

    read: Answers
    rows: Rows
    table_rows: Array
    left_out: dict[str, int]
    notes: list[str]
    table: pd.DataFrame
    schema: Schema

    @property
    def answers(self) -> Array:
        return self.rows.answers

    @property
    def outcome(self) -> Array:
        return self.rows.outcome

    def take(self, kept: Array) -> "Cohort":
        """The rows in a mask. Its warnings are still those of all the rows that were read."""
        return replace(self, rows=self.rows.take(kept), table_rows=self.table_rows[kept])

    def warnings(self) -> list[str]:
        left_out = [
            Notice(Count(n, "row"), f" left out: {why}.") for why, n in self.left_out.items()
        ]
        return [*left_out, *self.notes, *self.read.warnings()]


def read_cohort(layout: Layout, table: pd.DataFrame, outcome: Array | None = None) -> Cohort:
    """`outcome`, if given, has a value for each of the table's rows in place of the schema's."""
    match = Headers(layout.schema).match(table)
    table = match.applied(table)
    schema, columns = layout.schema, Columns(table)
    kept, left_out = kept_rows(schema, table)
    notes = match.notes + [
        f"The table has no column '{rule.column}', so no rows were filtered by it."
        for rule in schema.filters
        if rule.column not in columns
    ]
    # A given outcome is a plain number, whatever the schema's is.
    reader = layout.outcome_type if outcome is None else Binary(schema.outcome)
    if outcome is None:
        outcome = reader.read(table, kept)
    patients = patient_numbers(schema.patient_id, table)
    if joined := joined_records(schema, table, patients, kept, reader.strata(outcome)):
        table, kept = joined.table, kept & ~joined.absorbed
        left_out["joined to another row of the same record"] = int(joined.absorbed.sum())
        notes.append(joined.note)
    read = read_answers(layout, table)
    reasons = exclusions(layout, read.values)
    for reason in dict.fromkeys(rule.reason for rule in schema.eligibility):
        excluded = kept & (reasons == reason)
        left_out[f"not who it is for. {reason.rstrip('.')}"] = int(excluded.sum())
    if not (kept := kept & (reasons == "")).any() and schema.eligibility:
        raise ClinriskError(
            f"No row is of a patient whom the model is for. {max(reasons, default='')}"
        )
    used = kept.copy()
    for reason, unusable in reader.unusable(table, outcome).items():
        left_out[reason] = int((kept & unusable).sum())
        kept &= ~unusable
    weights = read_weights(schema, table, kept) if schema.weight and kept.any() else None
    if weights is not None:
        refuse_unsound_weights(schema.weight, weights[kept], reader.classes(outcome[kept]))
        left_out["the sampling weight is blank or 0"] = int((kept & ~(weights > 0)).sum())
        kept &= weights > 0
    if not kept.any():
        raise ClinriskError(
            f"No row has a value for {layout.outcome_type.columns_in_words}. Fill in that column."
        )
    notes += reader.reading_notes(table, outcome, used, kept)
    read = read.of_rows(kept)
    sampling = None if weights is None else normalized(weights[kept])
    rows = Rows(read.values, outcome[kept], patients[kept], layout.outcome_type, sampling)
    if isinstance(reader, TimeToEvent):
        timed, warnings = with_leaving(layout, read.values, rows.at_horizon, rows.patients)
        rows, notes = replace(rows, outcome=timed), notes + warnings
    left_out = {reason: count for reason, count in left_out.items() if count}
    return Cohort(read, rows, np.flatnonzero(kept), left_out, notes, table, schema)
