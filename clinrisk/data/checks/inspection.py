"""All that a researcher should see of a table before training on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.data.checks.cohort import columns_left_out, data_warnings, obstacles
from clinrisk.data.checks.design import design_obstacles
from clinrisk.data.cohort import Cohort, read_cohort
from clinrisk.data.headers import Headers
from clinrisk.data.layout import Layout
from clinrisk.outcomes import outcome_type_of
from clinrisk.spec.schema import Checkboxes, Choice, Question, Schema
from clinrisk.tables.codebook import reading_notes
from clinrisk.tables.columns import Columns, Factorized, with_synonyms


@dataclass(frozen=True)
class Inspection:
    schema: Schema
    rows: int
    cohort: Cohort
    excluded: dict[str, str]
    warnings: list[str]
    obstacles: list[str]

    def as_json(self) -> dict[str, Any]:
        schema, outcome = self.schema, self.schema.outcome
        coding = outcome_type_of(outcome).as_json()
        return {
            "rows": self.rows,
            "rows_used": len(self.cohort.outcome),
            "rows_left_out": self.cohort.left_out,
            "outcome": coding if outcome.column else None,
            "patient_id": schema.patient_id or None,
            "weight": schema.weight or None,
            "features": [_feature(question) for question in schema.questions],
            "excluded": [{"name": name, "reason": why} for name, why in self.excluded.items()],
            "warnings": self.obstacles + self.warnings,
        }


def inspect_table(table: pd.DataFrame, schema: Schema) -> Inspection:
    """The outcome and its event need not be chosen yet, since inspecting helps to choose them."""
    layout, outcome = Layout(schema.as_forecast()), schema.outcome
    stand_in, blocking = None, []
    if not outcome.column:
        stand_in = np.zeros(len(table))
    elif message := layout.outcome_type.missing_choice():
        values = [*outcome.negative, *outcome.positive, *outcome.competing]
        classes = {cells.loose_key(value): float(n) for n, value in enumerate(values)}
        column = Factorized.of(Columns(Headers(schema).named(table)).get(outcome.column))
        classes = with_synonyms(classes, [])
        stand_in = column.spread(lambda key: classes.get(cells.loose_key(key), np.nan))
        blocking = [message]
    if stand_in is not None and layout.schema.outcome.is_forecast:
        layout = Layout(schema.changed(outcome=outcome.without_follow_up()))
    cohort = read_cohort(layout, table, stand_in)
    warnings = reading_notes(table) + cohort.warnings() + data_warnings(layout, cohort)
    if outcome.column and not blocking:
        blocking = obstacles(layout, cohort)
    else:
        blocking += design_obstacles(layout.schema, cohort)
    excluded = columns_left_out(schema, table)
    return Inspection(schema, len(table), cohort, excluded, warnings, blocking)


def _feature(question: Question) -> dict[str, Any]:
    feature: dict[str, Any] = {"name": question.name, "kind": question.kind, "label": question.text}
    if isinstance(question, Choice):
        feature["levels"] = [level.label for level in question.levels]
    elif isinstance(question, Checkboxes):
        feature["options"] = [option.text for option in question.options]
    else:
        feature |= {"min": question.min, "max": question.max}
    return feature | {"missing": list(question.missing)}
