"""A measurement from a model's predictions for rows with known outcomes."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from clinrisk.base.errors import ClinriskError
from clinrisk.data.cohort import Cohort
from clinrisk.data.layout import Layout
from clinrisk.evaluation.bands import make_bands
from clinrisk.evaluation.existing_score import existing_score
from clinrisk.evaluation.subgroups import shown_groups
from clinrisk.spec.card import (
    SMALLEST_GROUP,
    Comparison,
    Evaluation,
    ExistingScore,
    Measurement,
    Sample,
)
from clinrisk.spec.schema import Schema
from clinrisk.tables.columns import Columns
from clinrisk.training.validation.cross_validation import HALF_BLANK, HeldOut
from clinrisk.training.validation.horizons import results_over_time

CARRIED_FORWARD = "carrying the last score forward"


def measure(
    layout: Layout, cohort: Cohort, held_out: HeldOut, sample: Sample, method: str, **extras: Any
) -> Measurement:
    """`extras` are further fields of the measurement, such as its comparisons."""
    schema, tested = layout.schema, held_out.tested
    rows = held_out.rows.take(tested)
    subgroups = [column for column in schema.subgroups if column in Columns(cohort.table)]
    return Measurement(
        sample=sample,
        method=method,
        evaluation=held_out.evaluation(),
        half_blank=held_out.evaluation(forms=HALF_BLANK),
        bands=make_bands(rows, held_out.predicted[tested]),
        raw_bands=make_bands(rows, held_out.raw[tested]) if layout.outcome_type.has_classes else (),
        subgroups=subgroup_results(schema, cohort, held_out, subgroups),
        scores=_existing_scores(schema, cohort, held_out, sample),
        **results_over_time(held_out),
        **extras,
    )


def carried_forward(layout: Layout, held_out: HeldOut) -> dict[str, Comparison]:
    if not (items := layout.by_question.get(layout.schema.outcome.last_score)):
        return {}
    last = held_out.rows.answers[:, items[0].index].astype(np.float64)
    enough = (held_out.tested & ~np.isnan(last)).sum() >= SMALLEST_GROUP
    return {CARRIED_FORWARD: held_out.compared_with(last)} if enough else {}


def subgroup_results(
    schema: Schema, cohort: Cohort, held_out: HeldOut, columns: Iterable[str]
) -> dict[str, dict[str, Evaluation]]:
    return {
        column: {
            name: held_out.evaluation(members)
            for name, members in shown_groups(cohort, column, held_out.tested).items()
        }
        for column in columns
    }


def _existing_scores(
    schema: Schema, cohort: Cohort, held_out: HeldOut, sample: Sample
) -> dict[str, ExistingScore]:
    """The schema's scores that the table has, in enough of the measured rows."""
    scores = {}
    for name in schema.compare:
        with suppress(ClinriskError):
            scores[name] = existing_score(
                schema, cohort, name, held_out.predicted, held_out.training_mean
            )
    return with_caveats(scores, schema) if sample.source == "training" else scores


def with_caveats(scores: dict[str, ExistingScore], schema: Schema) -> dict[str, ExistingScore]:
    """A schema's caveats describe its own data, so they suit only a comparison on that data."""
    caveats = {name: published.caveat for name, published in schema.published_scores.items()}
    return {
        name: score.changed(caveat=caveats.get(name) or score.caveat)
        for name, score in scores.items()
    }
