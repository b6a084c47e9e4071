"""The parts of a card that come from held-out predictions."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.errors import ClinriskError
from clinrisk.data.cohort import Cohort
from clinrisk.data.layout import Layout
from clinrisk.evaluation.existing_score import existing_score
from clinrisk.evaluation.subgroups import shown_groups
from clinrisk.spec.card import SMALLEST_GROUP, Comparison, Evaluation, ExistingScore
from clinrisk.tables.columns import Columns
from clinrisk.training.validation.cross_validation import HALF_BLANK, HeldOut
from clinrisk.training.validation.horizons import forecast_card_fields

CARRIED_FORWARD = "carrying the last score forward"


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
            column: subgroup_results(layout, cohort, held, column)
            for column in layout.schema.subgroups
            if column in Columns(table)
        },
        "scores": existing_scores(layout, cohort, held),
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
    layout: Layout, cohort: Cohort, held: HeldOut, column: str
) -> dict[str, Evaluation]:
    groups = shown_groups(layout.schema, cohort, column, held.tested)
    return {name: held.evaluation(members) for name, members in groups.items()}


def existing_scores(layout: Layout, cohort: Cohort, held: HeldOut) -> dict[str, ExistingScore]:
    """Those of the schema's that the table has, in enough of the held-out rows."""
    scores = {}
    for name in layout.schema.compare:
        with suppress(ClinriskError):
            scores[name] = existing_score(
                layout.schema, cohort, name, held.predicted, held.training_mean
            )
    return scores
