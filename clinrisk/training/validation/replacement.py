"""Compares a new model fairly with the model that it would replace, on patients new to both."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.base.errors import ClinriskError, counted
from clinrisk.base.notices import stored
from clinrisk.data.answers import read_answers
from clinrisk.data.fingerprints import Fingerprints, hash_answers, hash_ids
from clinrisk.evaluation.metrics import compare
from clinrisk.evaluation.own_data import recorded
from clinrisk.outcomes.base import FEWEST_EVENTS
from clinrisk.spec.card import Comparison
from clinrisk.tables.columns import Columns
from clinrisk.training.fit import TrainingRun

FEWEST_PATIENTS = 50


def compare_with_predecessor(
    run: TrainingRun, table: pd.DataFrame, old: Predictor, seen: Fingerprints, key: str
) -> Comparison:
    """Raises ClinriskError with the reason where no fair comparison exists."""
    cohort, new_schema = run.cohort, run.predictor.schema
    rows = cohort.table.iloc[cohort.table_rows]
    old_type, new = old.outcome_type, new_schema.outcome
    if old_type.spec.is_forecast and old_type.spec.period == new.period:
        # The user has said this file's unit, in which the same period is another number.
        in_file = new.model_dump(include={"time_unit", "follow_up_needed", "follow_up_missing"})
        old_type = replace(old_type, spec=old_type.spec.changed(**in_file))
    old_outcome = old_type.read(rows, np.ones(len(rows), dtype=bool))
    same_type = type(old.outcome_type) is type(run.predictor.outcome_type)
    same_type &= old_type.spec.follow_up_needed == new.follow_up_needed
    if not same_type or not np.array_equal(recorded(old_outcome), recorded(cohort.outcome)):
        raise ClinriskError("The two models don't predict the same outcome.")
    read = read_answers(old.layout, rows)
    old_id = old.schema.patient_id
    ids = hash_ids(old_id if old_id in Columns(table) else new_schema.patient_id, rows, key)
    by_id = bool(ids.any() and seen.ids.any())
    if not by_id and (read.absent or seen.ids.any()):
        raise ClinriskError(
            "This file lacks the patient id or some columns that the earlier data had, so the "
            "patients that it has already seen can't be recognized."
        )
    # Matching on answers as well catches patients who were renumbered between exports.
    known = np.isin(hash_answers(read.values, key), seen.answers)
    known |= (ids > 0) & np.isin(ids, seen.ids)
    fresh = ~np.isin(cohort.rows.patients, cohort.rows.patients[known]) & ~np.isnan(run.held_out)

    new_rows = cohort.rows.take(fresh)
    patients = len(np.unique(new_rows.patients))
    smallest_cell = old_type.smallest_cell(new_rows.outcome)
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
    notes += [f"For the earlier model: {stored(warning)}" for warning in read.warnings()]
    predictions = run.held_out[fresh], old.ensemble.predict(read.values[fresh])
    return compare(new_rows, *predictions, run.predictor.card.outcome_mean).changed(notes=notes)
