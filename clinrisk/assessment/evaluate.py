"""A model's results on a table with known outcomes, under the documented JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from clinrisk.assessment.patients import Patients, named_table
from clinrisk.base.arrays import Array
from clinrisk.base.errors import Notify
from clinrisk.data.cohort import cohort_to_measure
from clinrisk.data.filters import parse_rules
from clinrisk.evaluation.existing_score import existing_score
from clinrisk.evaluation.metrics import evaluate, verdict
from clinrisk.evaluation.own_data import OWN_DATA, as_trained, has_checksum, signs_of_own_data
from clinrisk.evaluation.subgroups import shown_groups
from clinrisk.models.ensemble import Ensemble
from clinrisk.outcomes import outcome_type_of
from clinrisk.spec.card import Card, Evaluation, ExistingScore
from clinrisk.spec.schema import SYNTHETIC, Filter, Schema

CASE_CONTROL = (
    "This is a case-control model. Its AUROC and calibration slope carry over to other samples; "
    "the other figures hold only at the study's own share of cases."
)


@dataclass(frozen=True)
class Request:
    """What to measure besides the overall results, and on which rows."""

    compare: list[str]
    by: list[str]
    keep: list[Filter]

    @classmethod
    def of(cls, *given: str | Sequence[str]) -> Self:
        compare, by, keep = (
            [own] if isinstance(own, str) else list(map(str, own)) for own in given
        )
        return cls(compare, by, parse_rules(keep))

    def named_table(
        self, schema: Schema, data: Patients, notify: Notify, **options: Any
    ) -> pd.DataFrame:
        others = [*schema.subgroups, *self.compare, *self.by, *(rule.column for rule in self.keep)]
        return named_table(schema.changed(subgroups=others), data, notify, **options)


def evaluation_report(
    ensemble: Ensemble, card: Card, table: pd.DataFrame, request: Request, notify: Notify
) -> dict[str, Any]:
    schema, cohort = ensemble.layout.schema, cohort_to_measure(ensemble.layout, table, request.keep)
    for message in cohort.warnings():
        notify(message)
    rows, mean = cohort.rows, card.outcome_mean
    predicted, margins = ensemble.predict(rows.answers), ensemble.margins(rows.answers)
    evaluation = evaluate(rows, predicted, mean, margins)
    is_own_data = has_checksum(as_trained(rows, ensemble.layout.outcome_type), card.data_checksum)
    signs = [OWN_DATA] if is_own_data else signs_of_own_data(rows, evaluation, card)
    report = flat_report(evaluation.changed(notes=(*evaluation.notes, *signs)), schema)

    def among(members: Array) -> dict[str, Any]:
        return _flat(
            evaluate(rows.take(members), predicted[members], mean, margins[members]), schema
        )

    if request.compare:
        scores = {
            name: existing_score(schema, cohort, name, predicted, mean) for name in request.compare
        }
        report["compared"] = {name: _compared(name, own, schema) for name, own in scores.items()}
    if request.by:
        groups = {column: shown_groups(schema, cohort, column) for column in request.by}
        report["by"] = {c: {name: among(m) for name, m in own.items()} for c, own in groups.items()}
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


def _compared(name: str, score: ExistingScore, schema: Schema) -> dict[str, Any]:
    """The column's own measures, and the model's minus those."""
    found = score.comparison
    differences = {f"{metric}_difference": own for metric, own in found.differences.items()}
    other = found.other.changed(metrics=found.other.metrics | differences, notes=found.notes)
    return _flat(other, schema) | {
        "model": _flat(found.ours, schema),
        "verdict": verdict(found, f"'{name}'"),
    }


def synthetic_notice(schema: Schema) -> list[str]:
    return [SYNTHETIC] if schema.synthetic else []
