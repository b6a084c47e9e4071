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

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, Notify
from clinrisk.base.progress import Progress, Reporter, part_of, silent
from clinrisk.data.checks.cohort import columns_left_out, data_warnings, obstacles
from clinrisk.data.cohort import Cohort, Rows, read_cohort
from clinrisk.data.columns import Columns
from clinrisk.data.layout import Layout
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.predictor import Predictor
from clinrisk.spec.card import Card
from clinrisk.spec.kinds import KEEPS_ROWS, baseline_kind
from clinrisk.spec.schema import Schema
from clinrisk.tables.codebook import reading_notes
from clinrisk.training.calibrate import HeldOutFold, held_out_by_member
from clinrisk.training.device import CPU, choose_device
from clinrisk.training.fallback import Attempt
from clinrisk.training.members import member_folds, suits_one_thread, train_ensemble
from clinrisk.training.recipe import choose_settings
from clinrisk.training.side_by_side import side_by_side, usable_processes
from clinrisk.training.summary import summarize_cohort
from clinrisk.training.validation.card_fields import (
    carried_forward,
    held_out_card_fields,
    paired_comparison,
)
from clinrisk.training.validation.cross_validation import HeldOut
from clinrisk.training.validation.scheme import validation_scheme

LIBRARIES = ("clinrisk", "numpy", "pandas", "scikit-learn", "scipy", "torch")
# A model, and the linear baseline if it is to be compared with one.
Trained = tuple[Ensemble, Ensemble | None]


@dataclass(frozen=True)
class TrainingRun:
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
) -> TrainingRun:
    """`choices` overrides the default settings. Warnings go to `notify`, and onto the card."""
    layout = Layout(schema)
    cohort = trainable_cohort(layout, table)
    rows = cohort.rows
    chosen = choose_device(device)
    settings = choose_settings(choices, layout, rows, chosen.name)
    attempt = Attempt(settings, chosen if settings.family == "network" else CPU, notify)
    found, seed = data_warnings(layout, table, cohort), attempt.settings.seed
    keeps_rows = KEEPS_ROWS * attempt.settings.keeps_rows
    for message in filter(None, [*cohort.warnings(), *found, keeps_rows, attempt.device.advice]):
        notify(message)

    plan = validation_scheme(rows, seed, binary=layout.is_binary)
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
        views = held_out_by_member(ensemble, rows, member_folds(layout, rows, attempt.settings))
    else:
        views = [HeldOutFold(ensemble, rows.take(plan.tests[0]))]
    report(Progress(1.0, "summarizing the cohort"))
    card = Card(
        **provenance(schema, table, cohort),
        **held_out_card_fields(layout, table, cohort, held),
        device=attempt.device.description,
        warnings=(
            *reading_notes(table),
            *cohort.warnings(quote_cells=False),
            *found,
            *attempt.retreats,
        ),
        method=plan.method,
        baseline=None if is_baseline else paired_comparison(held, by_baseline),
        others=carried_forward(layout, held),
    )
    predictor = Predictor(ensemble, attempt.settings, card, summarize_cohort(views, rows, seed))
    return TrainingRun(predictor, cohort, held.predicted)


def build_info() -> dict[str, Any]:
    versions = {library: version(library) for library in LIBRARIES}
    return {"trained_on": date.today().isoformat(), "versions": versions}


def provenance(schema: Schema, table: pd.DataFrame, cohort: Cohort) -> dict[str, Any]:
    """The parts of a card that say what was trained on, when and with what."""
    return {
        **build_info(),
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
