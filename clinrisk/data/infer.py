"""Guesses a schema from a table."""

from collections.abc import Sequence

import pandas as pd

from clinrisk import cells
from clinrisk.data.columns import Columns, Distinct
from clinrisk.schema import Choice, Level, Number, Outcome, Question, Schema


def infer_schema(
    table: pd.DataFrame, target: str, positive: Sequence[str], drop: Sequence[str]
) -> Schema:
    name = Columns(table).get(target, "outcome column").name
    questions: list[Question] = []
    for column in table.columns.drop([name, *drop]):
        distinct = Distinct.of(table[column])
        levels = {
            k: v
            for k, v in zip(distinct.keys, distinct.values, strict=True)
            if k not in cells.BLANK
        }
        if pd.api.types.is_numeric_dtype(table[column]):
            questions.append(Number(name=column))
        elif len(levels) > 1:
            questions.append(Choice(name=column, levels=[Level(label=v) for v in levels.values()]))
    return Schema(outcome=Outcome(column=name, positive=positive or ("Yes",)), questions=questions)
