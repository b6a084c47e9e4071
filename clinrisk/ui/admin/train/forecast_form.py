"""The part of the Outcome step that sets up a forecast, and shows its follow-up."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from clinrisk.base.durations import DAYS_PER_UNIT, round_times
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.data.layout import Layout
from clinrisk.outcomes.censoring import COMPETING, EVENT, AtHorizon, cumulative_incidence
from clinrisk.outcomes.time_to_event import FEW_AT_RISK, TimeToEvent
from clinrisk.report.figures.curves import observed_curves
from clinrisk.spec.schema import Outcome, Schema
from clinrisk.ui.admin.train.choices import OF_THE_FILE, OUTCOME_WORDS, SCHEMA_WORDS
from clinrisk.ui.admin.train.controls import column_picker
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.blocks import draw_blocks, show_savable
from clinrisk.ui.messages import WIZARD_CONTROLS, for_app
from clinrisk.ui.widgets import bound, once

CURVE_POINTS = 300


def draw_follow_up(setup: Setup, outcome: Outcome) -> None:
    def change(**hints: Any) -> None:
        columns = {"time": outcome.follow_up, "start": outcome.follow_up_start}
        setup.set_follow_up(**columns | hints)

    column_picker(
        setup,
        "Follow-up time, or end date",
        outcome.follow_up,
        lambda column: change(time=column, time_unit=None),
        help="Until the event, or else until the patient was last seen.",
    )
    if not outcome.is_forecast:
        return
    column_picker(
        setup,
        "Start date",
        outcome.follow_up_start,
        lambda column: change(start=column, time_unit=None),
        placeholder="None: the column above is a length of time",
    )
    units = list(dict.fromkeys(filter(None, [*DAYS_PER_UNIT, outcome.time_unit])))
    with st.container(horizontal=True):
        horizon = bound(
            "train-forecast-horizon", outcome.follow_up_needed, lambda h: change(horizon=h)
        )
        text = "How far ahead to forecast. A clinician can choose a shorter time."
        st.number_input("Horizon", value=None, step=1.0, format="%g", help=text, **horizon)
        shown = None if _unit_doubt(setup) else outcome.time_unit or None
        unit = bound("train-time-unit", shown, lambda u: change(time_unit=u))
        st.selectbox("Unit of time", units, index=None, **unit)


def _unit_doubt(setup: Setup) -> str:
    return "" if setup.choices.hints.time_unit else setup.choices.unit_doubt


def _training_rows(setup: Setup, schema: Schema) -> Rows:
    """With their weights and their model of censoring, too slow to refit for each typed word."""
    words = dict.fromkeys((*SCHEMA_WORDS, *OF_THE_FILE), True)
    read = schema.model_dump(exclude={**words, "outcome": {*OUTCOME_WORDS, *OF_THE_FILE}})
    identity = setup.file_key, read
    return once("observed-rows", identity, lambda: read_cohort(Layout(schema), setup.table).rows)


def draw_observed(setup: Setup, schema: Schema) -> str | None:
    """The observed curve and the numbers at risk. Returns any problem with the horizon."""
    if doubt := _unit_doubt(setup):
        st.warning(for_app(doubt, WIZARD_CONTROLS))
        return "Choose the unit of time."
    outcome_type, rows = TimeToEvent(schema.outcome), _training_rows(setup, schema)
    outcome, sampling = rows.outcome, rows.sampling
    if not outcome["time"].any():
        return "No row has both a status and a follow-up time above 0."
    view = rows.at_horizon
    last = min(view.horizon, outcome["time"].max())
    st.subheader("Observed follow-up", anchor=False)
    left, right = st.columns(2, gap="medium")
    with left:
        times = np.linspace(0, last, CURVE_POINTS)
        figure = observed_curves(
            times, cumulative_incidence(outcome, times, sampling), schema.outcome
        )
        show_savable(figure, "observed", "The observed cumulative incidence")
    with right:
        marked = [
            time for time in round_times(view.horizon, schema.outcome.time_unit) if time <= last
        ]
        draw_blocks([_life_table(rows, marked or [last], schema.outcome)], "at-risk")
    st.write(
        f"**{view.censored.mean():.0%} are censored** before the horizon: {view.censored.sum():,} "
        f"of {len(outcome):,} rows. They count for as long as they were followed."
    )
    if sampling is not None:
        st.caption("The curves and their percentages are weighted. The counts are of rows.")
    if problem := outcome_type.too_little_follow_up(outcome, FEW_AT_RISK):
        st.error(for_app(problem))
        return "Mend the problem above." if schema.outcome.entry else "Choose an earlier horizon."
    return None


def _life_table(rows: Rows, times: list[float], spec: Outcome) -> pd.DataFrame:
    causes = {"Event": EVENT} | ({"Competing": COMPETING} if spec.competing else {})
    lines = []
    for view in (AtHorizon(rows.outcome, time, rows.sampling) for time in times):
        lines.append(
            {"By": spec.duration(view.horizon), "At risk": f"{view.at_risk:,}"}
            | {"Censored": f"{view.censored.sum():,}"}
            | {name: f"{view.incidence(cause).value:.1%}" for name, cause in causes.items()}
        )
    return pd.DataFrame(lines)
