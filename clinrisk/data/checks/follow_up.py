"""The ways in which follow-up time can spoil a model: as a question, or by being ignored."""

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, counted
from clinrisk.base.notices import Cure, Notice
from clinrisk.data.cohort import Cohort, Rows
from clinrisk.data.layout import Layout
from clinrisk.outcomes.follow_up import read_times
from clinrisk.outcomes.influence import auroc
from clinrisk.spec.schema import Schema
from clinrisk.spec.vocabulary import names_follow_up, names_time

MOST_ROWS = 50_000
# An event ends follow-up, so events have shorter times. This is the AUROC of a shorter time.
SHORTER = 0.65
# If follow-up ends at 5 years, many rows without the event have a time of 5, and few events do.
HEAPED_SHARE, STRAY_SHARE, FEWEST_TIMES = 0.2, 0.02, 50
SAME_TIME_CORRELATION = 0.9


def follow_up_warnings(layout: Layout, rows: Rows) -> list[str]:
    if not layout.outcome_type.has_classes:
        return []
    rows = rows.sample(MOST_ROWS, 0)
    settled, times = rows.settled(), layout.outcome_type.times(rows.outcome)
    to_forecast = Notice(", or forecast with it", Cure("time")) if times is None else ""
    warnings: list[str] = []
    for item in layout.asked:
        if item.categories:
            continue
        is_time = names_follow_up(item.column)
        is_time |= _ends_with_event(item.column, settled.answers[:, item.index], settled.outcome)
        if times is not None and not is_time:
            pair = pd.DataFrame({"answer": rows.answers[:, item.index], "time": times})
            is_time = pair.corr("spearman", FEWEST_TIMES).iloc[0, 1] > SAME_TIME_CORRELATION
        if is_time:
            cause = (
                f"Possible leakage: '{item.column}' looks like a follow-up time, which the outcome "
                "cuts short and nobody knows at the start."
            )
            cure = Cure("drop", item.column)
            warnings.append(Notice(cause, " Leave it out", cure, to_forecast, "."))
    return warnings


def _ends_with_event(name: str, values: Array, outcome: Array) -> bool:
    known = ~np.isnan(values) & (outcome <= 1)
    values, outcome = values[known], outcome[known]
    if len(np.unique(outcome)) < 2 or values.min() < 0:
        return False
    others, events = ((values[outcome == each] == values.max()).mean() for each in (0, 1))
    is_heaped = others >= HEAPED_SHARE and events <= STRAY_SHARE
    is_time = names_time(name) or (is_heaped and len(np.unique(values)) >= FEWEST_TIMES)
    return bool(is_time and auroc(outcome, -values).estimate().low >= SHORTER)


def refuse_incomplete_follow_up(schema: Schema, cohort: Cohort) -> None:
    """A yes/no model with follow-up keys is right only if every status is that at the horizon."""
    outcome = schema.outcome
    if outcome.as_forecast() is outcome or outcome.follow_up_needed is None:
        return
    used = np.isin(np.arange(len(cohort.table)), cohort.table_rows)
    times, is_event = read_times(outcome, cohort.table, used)[0, used], cohort.outcome == 1
    early = int((~is_event & ~(times >= outcome.follow_up_needed)).sum())
    late = int((is_event & (times > outcome.follow_up_needed)).sum())
    if early or late:
        raise ClinriskError(
            f"By '{outcome.follow_up}', {counted(early, 'row')} ended without the event before "
            f"{outcome.follow_up_needed:g} and {late:,} had it later, so a yes/no model would give "
            "wrong risks. Train this schema as a forecast, without DP-SGD or federation. The "
            "linear kind for that is cox",
            Cure("model", "cox"),
            ", and the networks and the additive kind can forecast too.",
        )
