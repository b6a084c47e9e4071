"""Table 1, alone or beside a validation file's."""

import pandas as pd

from clinrisk.report.blocks import Block, Heading
from clinrisk.spec.card import TableOne

KEYS = ["Characteristic", "Level or statistic"]
NOTE = (
    "Counts are shares of their column. Counts from 1 to 9 are withheld, with any that would give "
    "them away. “Up to” includes the withheld counts of its characteristic."
)


def _frame(table: TableOne, prefix: str = "") -> pd.DataFrame:
    names = [f"{prefix}{name.lower() if prefix else name}" for name in table.groups]
    frame = pd.DataFrame(list(table.lines), columns=[*KEYS, *names])
    # Two questions may share a label.
    return frame.set_index([*KEYS, frame.groupby(KEYS).cumcount()])


def table_one_blocks(table: TableOne | None, training: TableOne | None, title: str) -> list[Block]:
    heading = Heading(title, "20")
    if table is None:
        return [heading, "This model's file has none. Training on the rows in one place makes it."]
    frame = _frame(table, "This file, " if training else "")
    if training:
        before = _frame(training, "Training, ").iloc[:, :1]
        frame = pd.concat([before, frame], axis=1).fillna("")
        names = frame.index.get_level_values(0)
        frame = frame.iloc[pd.factorize(names)[0].argsort(kind="stable")]
    parts = {"this table": table} if not training else {"this file": table, "training": training}
    weighted = [
        f"For {name}, shares and quartiles use the sampling weights, and counts are of rows."
        for name, part in parts.items()
        if part.is_weighted
    ]
    return [heading, frame.droplevel(2).reset_index(), NOTE, *weighted]
