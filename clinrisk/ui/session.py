"""The model and the patient that this browser tab is working with."""

from pathlib import Path

import streamlit as st

from clinrisk import catalog
from clinrisk.api import load
from clinrisk.predictor import Predictor
from clinrisk.ui.draft import Draft


@st.cache_resource(show_spinner="Loading the model…", max_entries=16)
def _loaded(path: Path) -> Predictor:
    return load(path)


def pick_model() -> tuple[str, Predictor]:
    listed = sorted(catalog.entries(), key=lambda entry: entry.is_demonstration)
    entries = {entry.name: entry for entry in listed}
    name = st.selectbox(
        "Model",
        list(entries),
        format_func=lambda name: (
            "Demonstration · " * entries[name].is_demonstration + entries[name].title
        ),
        key="model",
        persist_state="session",
        label_visibility="collapsed",
        width=320,
    )
    return name, _loaded(entries[name].path)


def draft_for(name: str, predictor: Predictor) -> Draft:
    drafts: dict[str, Draft] = st.session_state.setdefault("drafts", {})
    if name not in drafts:
        drafts[name] = Draft(predictor.layout)
    return drafts[name]


def new_patient() -> None:
    """Clear every model's form, so that nothing of the last patient is left in another."""
    for draft in st.session_state.get("drafts", {}).values():
        draft.clear()
