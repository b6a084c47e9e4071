"""The switches for units. A choice outlasts the patient, and holds for every model."""

import streamlit as st

from clinrisk.report.entry_units import UnitChoice, lab_units
from clinrisk.spec.schema import Number
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, rerun_page

METRIC, US = "Metric", "US"


def chosen_units() -> UnitChoice:
    """This browser tab's choice, which all of its drafts share."""
    return st.session_state.setdefault("unit-choice", UnitChoice())


def draw_body_units(choice: UnitChoice, key: str = "units") -> None:
    def changed(system: str) -> None:
        choice.us = system == US
        rerun_page()

    st.segmented_control(
        "Units", [METRIC, US], required=True, **bound(key, US if choice.us else METRIC, changed)
    )


def draw_lab_units(choice: UnitChoice, question: Number, key: str) -> None:
    if not (units := lab_units(question)):
        return

    def changed(name: str) -> None:
        choice.choose_lab_unit(question, name)
        rerun_page()

    st.segmented_control(
        plain(f"Unit of {question.short_text}"),
        [unit.name for unit in units],
        required=True,
        label_visibility="collapsed",
        **bound(key, choice.of(question).name, changed),
    )
