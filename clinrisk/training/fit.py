"""From a table and a schema to a measured, calibrated predictor."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Any

import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.progress import Progress, Reporter, part_of, silent
from clinrisk.data.checks.cohort import columns_left_out, data_warnings, trainable_cohort
from clinrisk.data.cohort import Cohort
from clinrisk.data.layout import Layout
from clinrisk.evaluation.own_data import checksum
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.predictor import Predictor
from clinrisk.spec.card import Card
from clinrisk.spec.kinds import KEEPS_ROWS
from clinrisk.spec.schema import Schema
from clinrisk.tables.codebook import reading_notes
from clinrisk.training.calibrate import HeldOutFold, held_out_by_member
from clinrisk.training.dependent_censoring import bias_warnings
from clinrisk.training.members import member_folds
from clinrisk.training.summary import summarize_cohort
from clinrisk.training.trainer import Trainer
from clinrisk.training.validation.card_fields import carried_forward, held_out_card_fields
from clinrisk.training.validation.cross_validation import Fold, HeldOut, cross_validate
from clinrisk.training.validation.scheme import validation_scheme

LIBRARIES = ("clinrisk", "numpy", "pandas", "scikit-learn", "scipy", "torch")


@dataclass(frozen=True)
class TrainingRun:
    """`held_out` has each cohort row's prediction by a model that never saw it, or NaN."""

    predictor: Predictor
    cohort: Cohort
    held_out: Array


def fit(
    trainer: Trainer,
    table: pd.DataFrame,
    schema: Schema,
    choices: Mapping[str, Any],
    report: Reporter = silent,
    *,
    warn: bool = True,
) -> TrainingRun:
    """`choices` override the default settings. Warnings go onto the card, and to the trainer."""
    layout = Layout(schema)
    cohort = trainable_cohort(layout, table)
    rows, found = cohort.rows, data_warnings(layout, table, cohort)
    wanted = trainer.settings(choices, layout, rows)
    keeps_rows = KEEPS_ROWS if wanted.keeps_rows else ""
    advice = trainer.device_for(wanted).advice
    for message in filter(None, [*cohort.warnings(), *found, keeps_rows, advice] if warn else []):
        trainer.notify(message)
    scheme = validation_scheme(rows, wanted.seed)
    validated = len(scheme.tests) / (len(scheme.tests) + scheme.refit)

    def validate(choices: Mapping[str, Any], report: Reporter) -> HeldOut:
        def train(fold: Fold) -> Ensemble:
            training = rows.take(fold.training)
            return trainer.train(layout, training, choices, fold.report, sized_for=rows)

        return cross_validate(rows, scheme.tests, train, report)

    def validate_and_train() -> tuple[HeldOut, Ensemble]:
        held = validate(choices, part_of(report, 0, validated))
        if not scheme.refit:
            return held, held.models[0]
        final = part_of(report, validated, 1, "final model")
        return held, trainer.train(layout, rows, choices, final)

    held, ensemble = trainer.run(validate_and_train)
    settings, baseline = trainer.settings(choices, layout, rows), None
    report(Progress(1.0, "summarizing the cohort"))
    if settings.family != "linear":
        linear = {"model": layout.outcome_type.baseline_kind, "seed": settings.seed}
        baseline = held.compared_with(validate(linear, silent).predicted)
    population = ensemble.population_mean(rows)
    for message in bias_warnings(population, rows.mean):
        trainer.notify(message)
        found.append(message)
    warnings = (*reading_notes(table), *cohort.warnings(quote_cells=False), *found)
    card = Card(
        **build_info(),
        **held_out_card_fields(layout, table, cohort, held),
        rows=len(rows),
        outcome_mean=population,
        data_checksum=checksum(rows),
        rows_left_out=cohort.left_out,
        columns_left_out=columns_left_out(schema, table),
        device=trainer.device_for(settings).description,
        warnings=(*warnings, *trainer.notices),
        method=scheme.method,
        baseline=baseline,
        others=carried_forward(layout, held),
    )
    if scheme.refit:
        unseen = held_out_by_member(ensemble, rows, member_folds(rows, settings))
    else:
        unseen = [HeldOutFold(ensemble, rows.take(scheme.tests[0]))]
    predictor = Predictor(ensemble, settings, card, summarize_cohort(unseen, rows, settings.seed))
    return TrainingRun(predictor, cohort, held.predicted)


def build_info() -> dict[str, Any]:
    versions = {library: version(library) for library in LIBRARIES}
    return {"trained_on": date.today().isoformat(), "versions": versions}
