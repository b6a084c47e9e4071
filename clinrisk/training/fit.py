"""From a table and a schema to a measured, calibrated predictor."""

import hashlib
from collections.abc import Mapping
from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.card import Card
from clinrisk.data.checks import columns_left_out, concerns, obstacles
from clinrisk.data.codebook import reading_notes
from clinrisk.data.cohort import Cohort, read_cohort
from clinrisk.data.columns import Columns
from clinrisk.data.layout import Array, Layout
from clinrisk.errors import ClinriskError, Notify, listing
from clinrisk.evaluation.metrics import evaluate_risks, evaluate_scores
from clinrisk.models.ensemble import Ensemble
from clinrisk.predictor import Predictor
from clinrisk.schema import Schema
from clinrisk.training.device import choose_device
from clinrisk.training.loop import Rows
from clinrisk.training.members import train_ensemble
from clinrisk.training.progress import Reporter, part_of, silent
from clinrisk.training.recipe import choose_settings
from clinrisk.training.validation import plan_validation

LIBRARIES = ("clinrisk", "numpy", "pandas", "scikit-learn", "scipy", "torch")


def fit(
    table: pd.DataFrame,
    schema: Schema,
    choices: Mapping[str, Any],
    *,
    device: str = "auto",
    notify: Notify,
    report: Reporter = silent,
) -> Predictor:
    """`choices` overrides the default settings. Warnings go to `notify`, and onto the card."""
    layout, binary = Layout(schema), schema.outcome.kind == "binary"
    if schema.patient_id:
        Columns(table).get(schema.patient_id, "patient id column")
    cohort = read_cohort(layout, table)
    if problems := obstacles(schema, cohort):
        raise ClinriskError(" ".join(problems))
    _refuse_unanswered(layout, cohort)
    rows = Rows(cohort.answers, cohort.outcome)
    settings = choose_settings(choices, rows=len(rows), outcome_mean=rows.outcome.mean())
    chosen_device = choose_device(device)
    found = concerns(layout, table, cohort)
    for message in filter(None, [*cohort.warnings(), *found, chosen_device.advice]):
        notify(message)

    plan = plan_validation(cohort, settings.seed, binary=binary)
    runs = len(plan.tests) + plan.refit

    def train_on(used: Array, run: int, stage: str) -> Ensemble:
        patients, progress = cohort.patients[used], part_of(report, run, runs, stage)
        return train_ensemble(
            layout, rows.take(used), patients, settings, chosen_device.name, progress
        )

    predicted = np.full(len(rows), np.nan)
    for run, test in enumerate(plan.tests):
        stage = f"validation {run + 1} of {len(plan.tests)}" if plan.refit else "training"
        ensemble = train_on(~test, run, stage)
        predicted[test] = ensemble.predict(rows.answers[test])
    if plan.refit:
        ensemble = train_on(np.ones(len(rows), dtype=bool), runs - 1, "final model")

    tested = ~np.isnan(predicted)
    outcome, patients = rows.outcome[tested], cohort.patients[tested]
    if binary:
        evaluation = evaluate_risks(outcome, predicted[tested], patients)
    else:
        evaluation = evaluate_scores(outcome, predicted[tested], rows.outcome.mean(), patients)
    card = Card(
        trained_on=date.today().isoformat(),
        rows=len(rows),
        outcome_mean=rows.outcome.mean(),
        data_checksum=hashlib.sha256(rows.answers.tobytes() + rows.outcome.tobytes()).hexdigest(),
        device=chosen_device.description,
        versions={library: version(library) for library in LIBRARIES},
        rows_left_out=cohort.left_out,
        columns_left_out=columns_left_out(schema, table),
        warnings=(*reading_notes(table), *cohort.warnings(quote_cells=False), *found),
        method=plan.method,
        evaluation=evaluation,
    )
    return Predictor(ensemble, settings, card)


def _refuse_unanswered(layout: Layout, cohort: Cohort) -> None:
    """A question that nobody answered would be on the form with an untrained effect."""
    if columns := [
        item.column for item in layout.asked if np.isnan(cohort.answers[:, item.index]).all()
    ]:
        raise ClinriskError(
            f"No row has a usable answer for {listing(columns, 60)}, so nothing can be learned "
            "about that. Check those columns' names and codes, or leave them out (--drop)."
        )
