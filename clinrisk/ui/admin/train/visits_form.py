"""In step 1: turns a file with a row for each visit into one with a row for each patient."""

from dataclasses import replace

import streamlit as st

from clinrisk.base.errors import ClinriskError
from clinrisk.data.infer.schema import SchemaHints
from clinrisk.data.visits import VisitTask
from clinrisk.jobs.uploads import read_upload
from clinrisk.ui.admin.train.setup import Choices, Setup
from clinrisk.ui.widgets import callback_state
from clinrisk.workspace.datasets import Upload

COLUMNS = {"patient": "Patient id", "visit": "Visit number or time", "score": "Score to predict"}
TIMES = {"up_to": "Use visits up to", "at": "Predict at visit"}


def draw_visits_form(setup: Setup, upload: Upload) -> None:
    if "visits" in upload.options:
        options = {name: value for name, value in upload.options.items() if name != "visits"}
        original = replace(upload, options=options)
        st.button("Back to a row for each visit", on_click=_use, args=(setup, original))
        return
    with st.expander("The file has a row for each visit"), st.form("visits", border=False):
        st.caption("Predict the score at a later visit from everything up to an earlier one.")
        with st.container(horizontal=True):
            for name, label in COLUMNS.items():
                st.selectbox(label, list(setup.table.columns), index=None, key=f"visits-{name}")
            for name, label in TIMES.items():
                st.number_input(label, value=None, step=1.0, format="%g", key=f"visits-{name}")
        st.form_submit_button(
            "Make a row for each patient", on_click=_reshape, args=(setup, upload)
        )


def _reshape(setup: Setup, upload: Upload) -> None:
    state = callback_state()
    given = {name: state[f"visits-{name}"] for name in COLUMNS | TIMES}
    if None in given.values():
        setup.problem = "Fill in all five fields about the visits."
        return
    task = VisitTask(**given)
    _use(setup, replace(upload, options=upload.options | {"visits": task.model_dump()}), task)


def _use(setup: Setup, upload: Upload, task: VisitTask | None = None) -> None:
    try:
        table = read_upload(upload)
    except ClinriskError as error:
        setup.problem = error.notice
        return
    setup.choices, setup.chosen_timing = Choices(about=setup.choices.about), None
    if task:
        setup.choices.hints = task.directed(SchemaHints())
    setup.use_table(upload, table)
    if task:
        with setup.changing() as choices:
            outcome = task.described(setup.schema()).outcome
            choices.outcome = outcome.model_dump(include={"wording", "horizon", "last_score"})
