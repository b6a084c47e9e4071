"""A model's results on a table with known outcomes, under the documented JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from clinrisk.assessment.patients import Patients, patient_table
from clinrisk.base.arrays import Array
from clinrisk.base.errors import Notify
from clinrisk.data.measured import FileCoding, cohort_to_measure
from clinrisk.evaluation.existing_score import existing_score
from clinrisk.evaluation.metrics import evaluate, verdict
from clinrisk.evaluation.own_data import OWN_DATA, as_trained, has_checksum, signs_of_own_data
from clinrisk.evaluation.subgroups import shown_groups
from clinrisk.models.ensemble import Ensemble
from clinrisk.outcomes import outcome_type_of
from clinrisk.spec.card import Card, Evaluation, ExistingScore
from clinrisk.spec.schema import SYNTHETIC, Schema

CASE_CONTROL = (
    "This is a case-control model. Its AUROC and calibration slope carry over to other samples; "
    "the other figures hold only at the study's own share of cases."
)


@dataclass(frozen=True)
class Request:
    """What to measure besides the overall results, and on which rows."""

    compare: list[str]
    by: list[str]
    coding: FileCoding

    @classmethod
    def of(cls, compare: str | Sequence[str], by: str | Sequence[str], **coding: Any) -> Self:
        return cls(_as_list(compare), _as_list(by), FileCoding.of(**coding))

    def read(self, schema: Schema, data: Patients, notify: Notify, **options: Any) -> pd.DataFrame:
        others = [*schema.subgroups, *self.compare, *self.by, *self.coding.columns]
        return patient_table(schema.changed(subgroups=others), data, notify, **options)


def _as_list(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(map(str, given))


def evaluation_report(
    ensemble: Ensemble, card: Card, table: pd.DataFrame, request: Request, notify: Notify
) -> dict[str, Any]:
    schema = ensemble.layout.schema
    cohort = cohort_to_measure(ensemble.layout, card, table, request.coding)
    for message in cohort.warnings():
        notify(message)
    rows, mean = cohort.rows, card.outcome_mean
    predicted, margins = ensemble.predict(rows.answers), ensemble.margins(rows.answers)
    evaluation = evaluate(rows, predicted, mean, margins)
    is_own_data = has_checksum(as_trained(rows, ensemble.layout.outcome_type), card.data_checksum)
    signs = [OWN_DATA] if is_own_data else signs_of_own_data(rows, evaluation, card)
    report = flat_report(evaluation.changed(notes=(*evaluation.notes, *signs)), schema)
    if schema.outcome.is_forecast:
        report["period"] = schema.outcome.period

    def among(members: Array) -> dict[str, Any]:
        in_group = evaluate(rows.take(members), predicted[members], mean, margins[members])
        return _flat(in_group, schema)

    for name in request.compare:
        score = existing_score(schema, cohort, name, predicted, mean)
        report.setdefault("compared", {})[name] = _compared(name, score, schema)
    for column in request.by:
        groups = shown_groups(cohort, column)
        report.setdefault("by", {})[column] = {name: among(groups[name]) for name in groups}
    return report


def _flat(evaluation: Evaluation, schema: Schema) -> dict[str, Any]:
    metrics = evaluation.metrics
    names = outcome_type_of(schema.outcome).metrics | metrics
    return {
        "n": evaluation.n,
        **({} if evaluation.events is None else {"events": evaluation.events}),
        **{name: metrics[name].value if name in metrics else None for name in names},
        "intervals": {name: [metric.low, metric.high] for name, metric in metrics.items()},
        "notes": list(evaluation.notes),
    }


def flat_report(evaluation: Evaluation, schema: Schema) -> dict[str, Any]:
    notes = synthetic_notice(schema) + ([CASE_CONTROL] if schema.outcome.case_control else [])
    return _flat(evaluation.changed(notes=(*notes, *evaluation.notes)), schema)


def _compared(name: str, existing: ExistingScore, schema: Schema) -> dict[str, Any]:
    """An existing score's measures, and the model's measures minus the score's."""
    comparison = existing.comparison
    notes = [*comparison.notes, *filter(None, [existing.caveat])]
    gaps = {f"{metric}_difference": gap for metric, gap in comparison.differences.items()}
    score = comparison.other
    return _flat(score.changed(metrics=score.metrics | gaps, notes=notes), schema) | {
        "model": _flat(comparison.ours, schema),
        "verdict": verdict(comparison, f"'{name}'"),
    }


def synthetic_notice(schema: Schema) -> list[str]:
    return [SYNTHETIC] if schema.synthetic else []
