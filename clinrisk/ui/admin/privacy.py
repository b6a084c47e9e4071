"""Choosing a privacy step, and reading what it did."""

from typing import Any

import pandas as pd
import streamlit as st

from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.data.cohort import read_cohort
from clinrisk.explain.ask_next import is_askable
from clinrisk.jobs.supervisor import submit_job
from clinrisk.jobs.uploads import read_upload, stacked_upload
from clinrisk.models.bundle import Bundle
from clinrisk.models.predictor import Predictor
from clinrisk.privacy.minimize.shorten import check_minimizable
from clinrisk.privacy.noise import noised_ranges
from clinrisk.privacy.quasi import PRESETS, preset
from clinrisk.privacy.retrain import UNPROTECTED
from clinrisk.privacy.steps import Request
from clinrisk.report.blocks import Heading, comparison_blocks
from clinrisk.report.card import results
from clinrisk.report.card.privacy import step_blocks
from clinrisk.spec.card import Comparison, PrivacyRecord
from clinrisk.ui.admin.publish import draw_publishing
from clinrisk.ui.blocks import draw_blocks
from clinrisk.ui.upload import upload_table
from clinrisk.ui.widgets import draw_synthetic_banner, draw_warnings
from clinrisk.workspace import catalog, models, queue
from clinrisk.workspace.datasets import Upload

STEPS = {
    "anonymize": ("Anonymize", "Hide each patient in a group of k, and retrain on that table."),
    "minimize": ("Minimize", "Find a shorter, coarser form that gives nearly the same decisions."),
    "noise": ("Input noise", "Blur the numeric columns and retrain. It covers nothing else."),
    "dp": ("DP-SGD", "Retrain with a formal guarantee for every patient. It needs many rows."),
    "audit": ("Audit", "Test whether the model reveals who it was trained on."),
}
Data = tuple[Upload, pd.DataFrame, str]


def choose_version() -> catalog.Entry:
    """The published models first, then every other stored version."""
    stored = [catalog.Entry(row["name"], row["version"]) for row in models.list_versions()]
    entries = {str(entry): entry for entry in [*catalog.usable(ignore).values(), *stored]}
    if not entries:
        raise ClinriskError("There is no model yet. Train one on the Train page.")
    return entries[st.selectbox("Model", list(entries), width=420)]


def choose_step() -> str:
    notes = [note for _, note in STEPS.values()]
    return st.radio("Step", list(STEPS), format_func=lambda step: STEPS[step][0], captions=notes)


def choose_data(step: str, predictor: Predictor) -> Data | None:
    """The upload, its table, and for an audit the column that tells the two files apart."""
    labels = {"rows": "A table with this model's columns and its outcome"}
    if step == "audit":
        labels = {"members": "Rows that it was trained on", "others": "Like rows that it never saw"}
    given = {name: upload_table(label, f"privacy-{name}") for name, label in labels.items()}
    uploads = {name: own[1] for name, own in given.items() if own}
    if len(uploads) < len(given):
        return None
    identity = ([own and own[0] for own in given.values()], predictor.schema)
    if st.session_state.get("privacy-data", [None])[0] != identity:
        with st.spinner("Reading…"):
            upload, source = (
                stacked_upload(uploads, "source") if step == "audit" else (uploads["rows"], "")
            )
            table = read_upload(upload)
            warnings = read_cohort(predictor.layout, table).warnings()
        st.session_state["privacy-data"] = identity, (upload, table, source), warnings
    _, data, warnings = st.session_state["privacy-data"]
    draw_warnings(warnings, most=3)
    return data


def choose_request(step: str, predictor: Predictor, data: Data) -> Request:
    layout, (_, table, source) = predictor.layout, data
    fields: dict[str, Any] = {"step": step, "source": source}
    if step == "anonymize":
        chosen = st.segmented_control(
            "Start from",
            list(PRESETS),
            default="few",
            format_func=PRESETS.__getitem__,
            required=True,
        )
        schema = layout.schema
        others = [c for c in table.columns if c not in schema.columns or c in schema.subgroups]
        names = list(dict.fromkeys([*preset(layout, "all"), *others]))
        text = "What someone could know of a patient from elsewhere."
        default = preset(layout, chosen)
        fields["quasi"] = st.multiselect("Quasi-identifiers", names, default, help=text)
        fields["k"] = st.number_input("k, the fewest patients in a group", 2, None, 10, width=280)
        if not fields["quasi"]:
            raise ClinriskError("Choose at least one quasi-identifier.")
    elif step == "minimize":
        text = "The share of patients who must stay above the average, and the share below it."
        fields["agreement"] = st.slider("Agreement (%)", 70, 100, 90, help=text, width=420) / 100
        if not all(map(is_askable, layout.items)):
            fields["care_markers"] = st.checkbox("Never ask about care received, such as scans")
        check_minimizable(predictor, fields["agreement"])
    elif step == "noise":
        label = "Epsilon of each number (less is more noise)"
        fields["epsilon"] = st.number_input(label, 0.01, 1000.0, 0.7, 0.1, width=320)
        noised_ranges(layout, fields["epsilon"])
    elif step == "dp":
        from clinrisk.federated.plan import FederationPlan

        FederationPlan(choices={"model": predictor.settings.model}).check(private=True)
        with st.container(horizontal=True):
            label = "Epsilon (less is more private)"
            fields["epsilon"] = st.number_input(label, 0.05, 100.0, 1.0, 0.5, width=240)
            fields["delta"] = st.selectbox("Delta", (1e-5, 1e-6, 1e-7, 1e-8), 1, width=160)
        st.caption("The model's schema is outside the guarantee if it was guessed from these rows.")
    return Request.parse(fields, "the step's options")


def submit(entry: catalog.Entry, name: str, request: Request, upload: Upload, admin: str) -> int:
    models.check_name(name)
    step = request.model_dump(mode="json")
    fields = {"name": name, "model": entry.name, "version": entry.version, "request": step}
    return submit_job("privacy", f"{STEPS[request.step][0]}: {entry}", fields, upload, admin)


def draw_result(job: queue.Job, admin: str) -> None:
    bundle = Bundle.from_bytes(queue.job_model(job.id), "The new model")
    draw_synthetic_banner(bundle.schema)
    draw_publishing(job, bundle, admin)
    if job.request["request"]["step"] == "anonymize":
        if table := queue.job_table(job.id):
            st.download_button(
                "Download the anonymized table", table, "anonymized.csv", on_click="ignore"
            )
        else:
            st.info("The anonymized table was erased with its upload.")
    blocks = [*step_blocks(bundle.card.privacy), *results.headline(bundle.card, bundle.schema)]
    if "comparison" in job.result:
        comparison = Comparison.model_validate(job.result["comparison"])
        blocks += [Heading(f"Against {UNPROTECTED}"), *comparison_blocks(comparison, UNPROTECTED)]
        blocks += step_blocks([PrivacyRecord.model_validate(job.result["audit"])])
    draw_blocks(blocks)
