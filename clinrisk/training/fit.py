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
from clinrisk.data.cohort import Cohort, Rows, read_cohort
from clinrisk.data.columns import Columns
from clinrisk.data.layout import Array, Layout
from clinrisk.errors import ClinriskError, Notify
from clinrisk.kinds import KEEPS_ROWS, baseline_kind
from clinrisk.models.ensemble import Ensemble
from clinrisk.predictor import Predictor
from clinrisk.schema import Schema
from clinrisk.training.calibrate import View, member_views
from clinrisk.training.device import CPU, choose_device
from clinrisk.training.evidence import beside, carried_forward, evidence
from clinrisk.training.fallback import Attempt
from clinrisk.training.held_out import HeldOut
from clinrisk.training.insights import gather_insights
from clinrisk.training.members import member_folds, suits_one_thread, train_ensemble
from clinrisk.training.progress import Progress, Reporter, part_of, silent
from clinrisk.training.recipe import choose_settings
from clinrisk.training.side_by_side import side_by_side, usable_processes
from clinrisk.training.validation import plan_validation

LIBRARIES = ("clinrisk", "numpy", "pandas", "scikit-learn", "scipy", "torch")
# A model, and the linear baseline if it is to be compared with one.
Trained = tuple[Ensemble, Ensemble | None]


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
    layout = Layout(schema)
    cohort = trainable_cohort(layout, table)
    rows = cohort.rows
    chosen = choose_device(device)
    settings = choose_settings(choices, layout, rows, chosen.name)
    attempt = Attempt(settings, chosen if settings.family == "network" else CPU, notify)
    found, seed = concerns(layout, table, cohort), attempt.settings.seed
    keeps_rows = KEEPS_ROWS * attempt.settings.keeps_rows
    for message in filter(None, [*cohort.warnings(), *found, keeps_rows, attempt.device.advice]):
        notify(message)

    plan = plan_validation(rows, seed, binary=layout.is_binary)
    baseline = {"model": baseline_kind(schema.outcome.kind), "seed": seed}
    plain = choose_settings(baseline, layout, rows)
    is_baseline = attempt.settings.family == "linear"

    def train_without(test: Array | None, stage: str, progress: Reporter) -> Trained:
        progress = part_of(progress, 0, 1, stage)
        progress(Progress(0.0))
        used = rows if test is None else rows.take(~test)
        compared = test is not None and not is_baseline
        linear = train_ensemble(layout, used, plain, "cpu", silent) if compared else None
        return attempt.run(partial(train_ensemble, layout, used, report=progress)), linear

    forks = attempt.device.name == CPU.name and suits_one_thread(settings, len(rows))
    tasks = [partial(train_without, test, stage) for stage, test in plan.runs().items()]
    trained = side_by_side(tasks, usable_processes() if forks else 1, report)
    held, by_baseline = HeldOut(rows, layout.is_binary), np.full(len(rows), np.nan)
    for test, (validated, linear) in zip(plan.tests, trained, strict=False):
        held.record(validated, test)
        if linear:
            by_baseline[test] = linear.predict(rows.answers[test])
    ensemble = trained[-1][0]
    if plan.refit:
        views = member_views(ensemble, rows, member_folds(layout, rows, attempt.settings))
    else:
        views = [View(ensemble, rows.take(plan.tests[0]))]
    report(Progress(1.0, "summarizing the cohort"))
    card = Card(
        **provenance(schema, table, cohort),
        **evidence(layout, table, cohort, held),
        device=attempt.device.description,
        warnings=(
            *reading_notes(table),
            *cohort.warnings(quote_cells=False),
            *found,
            *attempt.retreats,
        ),
        method=plan.method,
        baseline=None if is_baseline else beside(held, by_baseline),
        others=carried_forward(layout, held),
    )
    predictor = Predictor(ensemble, attempt.settings, card, gather_insights(views, rows, seed))
    return Run(predictor, cohort, held.predicted)


def making() -> dict[str, Any]:
    versions = {library: version(library) for library in LIBRARIES}
    return {"trained_on": date.today().isoformat(), "versions": versions}


def provenance(schema: Schema, table: pd.DataFrame, cohort: Cohort) -> dict[str, Any]:
    """The parts of a card that say what was trained on, when and with what."""
    return {
        **making(),
        "rows": len(cohort.outcome),
        "outcome_mean": cohort.outcome.mean(),
        "data_checksum": checksum(cohort.rows),
        "rows_left_out": cohort.left_out,
        "columns_left_out": columns_left_out(schema, table),
    }


def checksum(rows: Rows) -> str:
    return hashlib.sha256(rows.answers.tobytes() + rows.outcome.tobytes()).hexdigest()


def trainable_cohort(layout: Layout, table: pd.DataFrame) -> Cohort:
    if layout.schema.patient_id:
        Columns(table).get(layout.schema.patient_id, "patient id column")
    cohort = read_cohort(layout, table)
    if problems := obstacles(layout, cohort):
        raise ClinriskError(" ".join(problems))
    return cohort
