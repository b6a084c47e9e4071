"""The parts of a card that come from held-out predictions."""

from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Cohort
from clinrisk.data.columns import Columns
from clinrisk.data.groups import subgroup_masks
from clinrisk.data.layout import Layout
from clinrisk.spec.card import SMALLEST_GROUP, Comparison, Evaluation
from clinrisk.training.validation.cross_validation import HALF_BLANK, HeldOut
from clinrisk.training.validation.horizons import forecast_card_fields

CARRIED_FORWARD = "carrying the last score forward"
SMALL_GROUPS = "Small groups together"


def held_out_card_fields(
    layout: Layout, table: pd.DataFrame, cohort: Cohort, held: HeldOut
) -> dict[str, Any]:
    blanks = np.isnan(cohort.answers).sum(axis=0)
    return forecast_card_fields(held) | {
        "evaluation": held.evaluation(),
        "half_blank": held.evaluation(forms=HALF_BLANK),
        "bands": held.bands(),
        "raw_bands": held.bands(raw=True) if layout.outcome_type.has_classes else (),
        "subgroups": {
            column: subgroup_results(layout, table, cohort, held, column)
            for column in layout.schema.subgroups
            if column in Columns(table)
        },
        "blanks": {
            item.column: None if 0 < blanks[item.index] < SMALLEST_GROUP else blanks[item.index]
            for item in layout.asked
        },
    }


def carried_forward(layout: Layout, held: HeldOut) -> dict[str, Comparison]:
    if not (items := layout.by_question.get(layout.schema.outcome.last_score)):
        return {}
    last = held.rows.answers[:, items[0].index].astype(np.float64)
    enough = (held.tested & ~np.isnan(last)).sum() >= SMALLEST_GROUP
    return {CARRIED_FORWARD: held.compared_with(last)} if enough else {}


def subgroup_results(
    layout: Layout, table: pd.DataFrame, cohort: Cohort, held: HeldOut, column: str
) -> dict[str, Evaluation]:
    """Groups too small to show are pooled, so that none can be worked out from the rest."""

    def size(members: Array) -> float:
        return layout.outcome_type.smallest_cell(cohort.outcome[members & held.tested])

    groups = subgroup_masks(layout.schema, cohort.table.iloc[cohort.table_rows], column)
    pooled = np.zeros(len(cohort.outcome), dtype=bool)
    for name in sorted(groups, key=lambda name: size(groups[name])):
        short = (pooled & held.tested).any() and size(pooled) < SMALLEST_GROUP
        if short or size(groups[name]) < SMALLEST_GROUP:
            pooled |= groups.pop(name)
    if groups and size(pooled) >= SMALLEST_GROUP:
        groups[SMALL_GROUPS] = pooled
    return {name: held.evaluation(members) for name, members in groups.items()}
