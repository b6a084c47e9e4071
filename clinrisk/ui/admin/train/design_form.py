"""The part of the Outcome step about the study's design: weights, entry times and repeated rows."""

from functools import partial

import streamlit as st

from clinrisk.data.checks.design import NOUNS, absent_warnings, left_out_as, suspicion
from clinrisk.data.infer.design import UNSETTLED, design_columns
from clinrisk.spec.schema import Schema
from clinrisk.tables.columns import Columns
from clinrisk.ui.admin.train.controls import column_picker
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.messages import WIZARD_CONTROLS
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, draw_warnings


def draw_design(setup: Setup, schema: Schema) -> str | None:
    """Returns what is still to be said."""
    # A federation takes no weights, but weights that were chosen elsewhere must be removable.
    if setup.can_forecast or schema.weight:
        column_picker(
            setup,
            "Sampling weight",
            schema.weight,
            partial(_choose, setup, "weight"),
            placeholder="None: every row counts alike",
            help="How many people each row stands for, in a survey or a case-cohort study.",
        )
    if schema.outcome.is_forecast:
        _draw_follow_up_design(setup, schema)
    draw_warnings(absent_warnings(schema), controls=WIZARD_CONTROLS)
    unsettled = left_out_as(schema, UNSETTLED)
    for name, option in unsettled.items():
        _ask(setup, name, option)
    return f"Say what '{next(iter(unsettled))}' is." if unsettled else None


def _draw_follow_up_design(setup: Setup, schema: Schema) -> None:
    column_picker(
        setup,
        "Entry time",
        schema.outcome.entry,
        partial(_choose, setup, "entry"),
        placeholder="None: everyone is observed from time 0",
        help="When each patient came under observation, on the same clock as the follow-up.",
    )
    columns, patient_id = Columns(setup.table), schema.patient_id
    if patient_id and patient_id in columns and columns.get(patient_id).duplicated().any():
        st.checkbox(
            "Each of a patient's rows is its own follow-up",
            help="As for two eyes. Otherwise several rows for a patient stop training.",
            **bound("train-repeats", schema.repeats, partial(setup.set_about, "repeats")),
        )


def _choose(setup: Setup, option: str, column: str | None) -> None:
    """Clearing the list overrules a given schema's column. Otherwise it reopens the question."""
    given = setup.choices.given
    cleared = "" if given and option in design_columns(given) else None
    setup.set_hints(**{option: column or cleared})


def _ask(setup: Setup, name: str, option: str) -> None:
    choices = setup.choices
    answers: dict[str, dict[str, object]] = {}
    if setup.can_forecast:
        answers[f"It is {NOUNS[option]}"] = {option: name}
    answers["Leave it out"] = {"drop": [*choices.hints.drop, name]}
    if not (choices.given and choices.has_given_questions):
        answers["It is an ordinary question"] = {"kinds": {**choices.hints.kinds, name: "number"}}
    unusable = " A federation can't use weights, so its risks would be the sample's."
    st.warning(plain(suspicion(name, option) + unusable * (not setup.can_forecast)))
    with st.container(horizontal=True):
        for label, hints in answers.items():
            st.button(label, key=f"train-{label}-{name}", on_click=setup.set_hints, kwargs=hints)
