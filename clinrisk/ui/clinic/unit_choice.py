"""The units that the clinician types in. They outlast the patient, and hold for every model."""

import streamlit as st

from clinrisk.report.entry_units import Unit, entry_unit, lab_units
from clinrisk.spec.schema import Number
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, callback_state, rerun_page

METRIC, US = "Metric", "US"


def _pair(units: list[Unit]) -> str:
    """Tests with the same two units share one choice, as total and HDL cholesterol do."""
    return " or ".join(sorted(unit.name for unit in units))


def chosen_unit(question: Number) -> Unit:
    if units := lab_units(question):
        name = st.session_state.get("lab-units", {}).get(_pair(units))
        return next((unit for unit in units if unit.name == name), units[0])
    return entry_unit(question, us=st.session_state.get("units") == US)


def draw_body_units() -> None:
    st.segmented_control(
        "Units",
        [METRIC, US],
        default=METRIC,
        required=True,
        key="units",
        on_change=rerun_page,
        persist_state="session",
    )


def draw_lab_units(question: Number, key: str) -> None:
    if not (units := lab_units(question)):
        return
    st.session_state.setdefault("lab-units", {})

    def changed(name: str) -> None:
        callback_state()["lab-units"][_pair(units)] = name
        rerun_page()

    st.segmented_control(
        plain(f"Unit of {question.short_text}"),
        [unit.name for unit in units],
        required=True,
        label_visibility="collapsed",
        **bound(key, chosen_unit(question).name, changed),
    )
