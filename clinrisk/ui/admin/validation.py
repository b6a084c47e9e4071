"""For admins: a model on a file from elsewhere. The file stays in memory."""

import streamlit as st

from clinrisk.explain.shift import answer_shifts
from clinrisk.jobs.uploads import read_upload
from clinrisk.models.predictor import Predictor
from clinrisk.report.blocks import Heading, evaluation_blocks, subgroup_block
from clinrisk.report.card import results
from clinrisk.tables.codebook import reading_notes
from clinrisk.training.validation.external import Validation
from clinrisk.training.validation.horizons import forecast_card_fields
from clinrisk.ui.auth import require_admin
from clinrisk.ui.blocks import draw_blocks
from clinrisk.ui.upload import upload_table
from clinrisk.ui.widgets import draw_warnings, once, problems_in_place
from clinrisk.workspace import catalog, models

FEWEST_FOR_CURVES = 20


def draw_validation(entry: catalog.Entry, predictor: Predictor) -> None:
    admin = require_admin()
    given = upload_table("A table with this model's columns and its outcome", "validate")
    if given is None:
        st.info("Upload patients that the model has never seen. The file is not stored.")
        return
    identity = (given[0], entry)
    if st.session_state.get("validation", [None])[0] != identity:
        with st.spinner("Scoring…"):
            table = read_upload(given[1])
            st.session_state["validation"] = identity, Validation.of(predictor, table)
    found: Validation = st.session_state["validation"][1]
    held = found.held
    draw_warnings([*reading_notes(found.table), *found.warnings()], most=4)
    draw_blocks([Heading("On this file"), *evaluation_blocks(found.evaluation)])
    if held.rows.effective_size >= FEWEST_FOR_CURVES:
        here = predictor.card.changed(
            bands=held.bands(),
            raw_bands=(),
            evaluation=found.evaluation,
            **forecast_card_fields(held),
        )
        draw_blocks(results.calibration(here, predictor.schema), "validation")

    st.subheader("By any column", anchor=False)
    if column := st.selectbox("Column", list(found.table.columns), index=None, width=340):
        draw_blocks([subgroup_block(column, found.by(column))])

    st.subheader("Which answers have shifted", anchor=False)
    st.caption("The shift is the standardized difference. Under 0.1 either way is negligible.")
    shifts = answer_shifts(predictor.layout, predictor.encoder, held.rows.answers)
    st.dataframe(shifts, hide_index=True, placeholder="")

    st.subheader("Recalibrate", anchor=False)
    st.caption("Keeps the fitted model, and fits its level and spread to these patients.")
    with st.form("recalibrate", border=False, width=600), problems_in_place():
        population = st.text_input(
            "Who these patients are", placeholder="e.g. adults at our clinic"
        )
        if st.form_submit_button("Save as a new version", type="primary"):

            def save() -> tuple[Predictor, int]:
                new = found.recalibrated(population)
                content, how = new.to_bundle().to_bytes(), "recalibration"
                return new, models.add_version(entry.name, content, admin, how=how, publish=False)

            with st.spinner("Recalibrating…"):
                new, version = once("recalibrate", (identity, population), save)
            st.info(f"Saved as {entry.name}, version {version}. Publish it on the Models page.")
            draw_blocks(results.headline(new.card, new.schema))
