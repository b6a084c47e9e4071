"""From a table and a schema to a measured, calibrated predictor."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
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
from clinrisk.errors import ClinriskError, Notify
from clinrisk.evaluation.bands import make_bands
from clinrisk.evaluation.metrics import compare, evaluate
from clinrisk.models.ensemble import Ensemble
from clinrisk.predictor import Predictor
from clinrisk.schema import Schema
from clinrisk.training.device import CPU, choose_device
from clinrisk.training.fallback import Attempt
from clinrisk.training.insights import View, gather_insights, member_views
from clinrisk.training.loop import Rows
from clinrisk.training.members import member_folds, train_ensemble
from clinrisk.training.progress import Progress, Reporter, part_of, silent
from clinrisk.training.recipe import choose_settings
from clinrisk.training.validation import plan_validation

LIBRARIES = ("clinrisk", "numpy", "pandas", "scikit-learn", "scipy", "torch")


@dataclass(frozen=True)
class Run:
    """`held_out` has each cohort row's prediction by a model that never saw it, or NaN."""

    predictor: Predictor
    cohort: Cohort
    held_out: Array


def fit(
    table: pd.DataFrame,
    schema: Schema,
    choices: Mapping[str, Any],
    *,
    device: str = "auto",
    notify: Notify,
    report: Reporter = silent,
) -> Run:
    """`choices` overrides the default settings. Warnings go to `notify`, and onto the card."""
    layout, binary = Layout(schema), schema.outcome.kind == "binary"
    cohort = _trainable_cohort(layout, table)
    rows = Rows(cohort.answers, cohort.outcome)
    resolve = partial(choose_settings, rows=len(rows), outcome_mean=rows.outcome.mean())
    attempt = Attempt(resolve(choices), choose_device(device), notify)
    found = concerns(layout, table, cohort)
    for message in filter(None, [*cohort.warnings(), *found, attempt.device.advice]):
        notify(message)

    plan = plan_validation(cohort, attempt.settings.seed, binary=binary)
    runs = len(plan.tests) + plan.refit
    baseline = None
    if attempt.settings.model != "logistic":
        baseline = Attempt(
            resolve({"model": "logistic", "seed": attempt.settings.seed}), CPU, notify
        )

    def train_on(used: Array, way: Attempt, progress: Reporter) -> Ensemble:
        train = partial(train_ensemble, layout, rows.take(used), cohort.patients[used])
        return way.run(lambda settings, device: train(settings, device, progress))

    predicted, by_baseline = np.full((2, len(rows)), np.nan)
    for run, test in enumerate(plan.tests):
        stage = f"validation {run + 1} of {len(plan.tests)}" if plan.refit else "training"
        report(Progress(run / runs, stage))
        if baseline:
            by_baseline[test] = train_on(~test, baseline, silent).predict(rows.answers[test])
        ensemble = train_on(~test, attempt, part_of(report, run, runs, stage))
        predicted[test] = ensemble.predict(rows.answers[test])
    if plan.refit:
        every_row = np.ones(len(rows), dtype=bool)
        ensemble = train_on(every_row, attempt, part_of(report, runs - 1, runs, "final model"))
        folds = member_folds(rows, cohort.patients, attempt.settings, binary=binary)
        views = member_views(ensemble, rows, folds)
    else:
        views = [View(ensemble, rows.take(plan.tests[0]))]
    report(Progress(1.0, "summarizing the cohort"))
    insights = gather_insights(views, rows, attempt.settings.seed)

    tested = ~np.isnan(predicted)
    outcome, patients = rows.outcome[tested], cohort.patients[tested]
    score_mean = None if binary else rows.outcome.mean()
    card = Card(
        trained_on=date.today().isoformat(),
        rows=len(rows),
        outcome_mean=rows.outcome.mean(),
        data_checksum=hashlib.sha256(rows.answers.tobytes() + rows.outcome.tobytes()).hexdigest(),
        device=attempt.device.description,
        versions={library: version(library) for library in LIBRARIES},
        rows_left_out=cohort.left_out,
        columns_left_out=columns_left_out(schema, table),
        warnings=(
            *reading_notes(table),
            *cohort.warnings(quote_cells=False),
            *found,
            *attempt.retreats,
        ),
        method=plan.method,
        bands=make_bands(outcome, predicted[tested], binary=binary),
        evaluation=evaluate(outcome, predicted[tested], patients, score_mean),
        baseline=compare(outcome, predicted[tested], by_baseline[tested], patients, score_mean)
        if baseline
        else None,
    )
    return Run(Predictor(ensemble, attempt.settings, card, insights), cohort, predicted)


def _trainable_cohort(layout: Layout, table: pd.DataFrame) -> Cohort:
    if layout.schema.patient_id:
        Columns(table).get(layout.schema.patient_id, "patient id column")
    cohort = read_cohort(layout, table)
    if problems := obstacles(layout, cohort):
        raise ClinriskError(" ".join(problems))
    return cohort
