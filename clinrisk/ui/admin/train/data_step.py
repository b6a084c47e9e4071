"""Step 1: the file."""

import io

import streamlit as st

from clinrisk.base.errors import ignore
from clinrisk.data.synthetic import melanoma_schema, synthetic_cohort
from clinrisk.jobs.uploads import read_upload
from clinrisk.tables.codebook import reading_notes
from clinrisk.tables.write import write_csv
from clinrisk.ui.admin.train.setup import Choices, Setup
from clinrisk.ui.admin.train.visits_form import draw_visits_form
from clinrisk.ui.text import plain
from clinrisk.ui.upload import upload_table
from clinrisk.ui.widgets import draw_warnings, problems_in_place
from clinrisk.workspace import catalog
from clinrisk.workspace.datasets import KEPT_DAYS, Upload

SAMPLE_ROWS = 1_000
SAMPLE_NAME = "synthetic melanoma cohort"


def draw(setup: Setup) -> str | None:
    given = upload_table("A table with a row for each patient", "train", with_dictionary=True)
    if given and given[0] != st.session_state.get("train-read"):
        with problems_in_place(), st.spinner("Reading…"):
            table = read_upload(given[1])
            if setup.upload and setup.upload.name == SAMPLE_NAME:
                setup.choices, setup.name = Choices(), ""
            setup.use_table(given[1], table)
            st.session_state["train-read"] = given[0]
    with st.container(horizontal=True):
        st.button("Use the synthetic melanoma cohort", on_click=_use_sample, args=(setup,))
        if setup.upload:
            draw_reuse(setup)
    if not setup.upload:
        st.caption(f"Once you train on it, the file is kept in the workspace for {KEPT_DAYS} days.")
        return "Upload a file, or take the sample."
    rows, columns = setup.table.shape
    st.write(f"**{plain(setup.upload.name)}**: {rows:,} rows and {columns:,} columns.")
    draw_warnings(reading_notes(setup.table))
    st.dataframe(setup.table.head(5).astype("str"), hide_index=True, placeholder="")
    draw_visits_form(setup, setup.upload)
    setup.schema()
    return None


def _use_sample(setup: Setup) -> None:
    file = io.BytesIO()
    write_csv(synthetic_cohort(SAMPLE_ROWS, seed=1), file)
    upload = Upload(SAMPLE_NAME, file.getvalue())
    setup.choices, setup.name = Choices(given=melanoma_schema()), "melanoma-sample"
    setup.use_table(upload, read_upload(upload))


def draw_reuse(setup: Setup) -> None:
    with st.popover("Retrain an existing model"):
        st.caption("Takes its questions, codes and wording, and its name for the new version.")
        for entry in catalog.usable(ignore).values():
            label = plain(f"{entry.title} ({entry.name})")
            st.button(label, on_click=_reuse, args=(setup, entry))


def _reuse(setup: Setup, entry: catalog.Entry) -> None:
    setup.adopt(entry.bundle.schema)
    if not setup.problem:
        setup.name = entry.name
        st.toast(f"Using the schema of {entry.name}. Check its population and credit in step 2.")
