"""For admins: a model on a file from elsewhere. The file stays in memory."""

from functools import partial

import streamlit as st

from clinrisk.assessment.predictor import Predictor
from clinrisk.data.filters import parse_rules
from clinrisk.explain.shift import answer_shifts
from clinrisk.jobs.uploads import read_upload
from clinrisk.report.card import results, summary
from clinrisk.report.card.page import validation_document
from clinrisk.tables.codebook import reading_notes
from clinrisk.training.validation.external import Validation
from clinrisk.ui.auth import require_admin
from clinrisk.ui.blocks import draw_blocks
from clinrisk.ui.documents import draw_downloads
from clinrisk.ui.upload import upload_table
from clinrisk.ui.widgets import draw_warnings, once
from clinrisk.workspace import catalog, models
from clinrisk.workspace.training_records import training_record


def draw_validation(entry: catalog.Entry, predictor: Predictor) -> None:
    admin = require_admin()
    given = upload_table("A table with this model's columns and its outcome", "validate")
    if given is None:
        st.info("Upload patients that the model has never seen. The file is not stored.")
        return
    file_identity, upload = given
    table = once("validation-file", file_identity, lambda: read_upload(upload))
    with st.container(horizontal=True):
        compare = st.multiselect("Existing scores", list(table.columns), placeholder="None")
        by = st.multiselect("Results by", list(table.columns), placeholder="No other subgroups")
        rules = st.text_input("Use only rows where", placeholder="e.g. year>=1990; sex=F")
    keep = parse_rules(filter(None, map(str.strip, rules.split(";"))))
    identity = (file_identity, entry, keep)

    def validate() -> Validation:
        return Validation.of(predictor, table, training_record(predictor), keep)

    with st.spinner("Scoring…"):
        validation = once("validation", identity, validate)
    measurement = validation.measurement(compare, by)
    draw_warnings([*reading_notes(table), *validation.warnings()], most=4)
    with st.container(horizontal=True):
        document = partial(validation_document, predictor, measurement, str(entry), upload.name)
        draw_downloads(document, f"{entry.name}-validation")
    details = results.validation_details(measurement, predictor)
    draw_blocks([*summary.opening(measurement, predictor), *details], "validation")

    st.subheader("Which answers have shifted", anchor=False)
    st.caption("The shift is the standardized difference. Under 0.1 either way is negligible.")
    shifts = answer_shifts(predictor.layout, predictor.encoder, validation.cohort.answers)
    st.dataframe(shifts, hide_index=True, placeholder="")

    st.subheader("Recalibrate", anchor=False)
    st.caption("Keeps the fitted model, and fits its level and spread to these patients.")
    with st.form("recalibrate", border=False, width=600):
        population = st.text_input(
            "Who these patients are", placeholder="e.g. adults at our clinic"
        )
        is_submitted = st.form_submit_button("Save as a new version", type="primary")

    def save() -> tuple[Predictor, int]:
        new = validation.recalibrated(population)
        content, how = new.to_bundle().to_bytes(), "recalibration"
        return new, models.add_version(entry.name, content, admin, how=how, publish=False)

    if is_submitted:
        with st.spinner("Recalibrating…"):
            new, version = once("recalibrate", (identity, population), save)
        st.info(f"Saved as {entry.name}, version {version}. Publish it on the Models page.")
        draw_blocks(results.performance(new.card.development, new.schema), "recalibrated")
