"""What would spoil a model, found before training."""

import numpy as np

from clinrisk.data.cohort import Cohort
from clinrisk.errors import ClinriskError, counted
from clinrisk.schema import Schema

FEWEST_PATIENTS = 50
FEWEST_EVENTS = 10


def refuse_if_untrainable(schema: Schema, cohort: Cohort) -> None:
    """Refuse a table from which no model could be both fitted and measured."""
    name, outcome = schema.outcome.column, cohort.outcome
    problems = []
    patients = len(np.unique(cohort.patients))
    if patients < FEWEST_PATIENTS:
        problems.append(
            f"The table has {counted(patients, 'patient')} with a known outcome. "
            f"Training needs at least {FEWEST_PATIENTS}."
        )
    if outcome.min() == outcome.max():
        problems.append(
            f"The outcome '{name}' has only one value. Training needs rows that differ in it."
        )
    elif schema.outcome.kind == "binary":
        for value, words in ((1, "with"), (0, "without")):
            count = len(np.unique(cohort.patients[outcome == value]))
            if count < FEWEST_EVENTS:
                problems.append(
                    f"The table has {counted(count, 'patient')} {words} the event in '{name}'. "
                    f"Training needs at least {FEWEST_EVENTS}, and a reliable model far more."
                )
    elif len(outcome) - np.unique(outcome, return_counts=True)[1].max() < FEWEST_EVENTS:
        problems.append(
            f"The outcome '{name}' is the same in nearly every row. "
            f"Training needs at least {FEWEST_EVENTS} rows that differ."
        )
    if np.isnan(cohort.answers).all():
        problems.append("No question has a usable answer. Check the schema's columns and codes.")
    if problems:
        raise ClinriskError(" ".join(problems))
