"""Choosing a study, and reading its result."""

import streamlit as st

from clinrisk.report.blocks import Finding
from clinrisk.spec.kinds import KINDS, kinds_for
from clinrisk.spec.studies import STUDIES
from clinrisk.studies.figure import study_figure
from clinrisk.studies.runner import prepare
from clinrisk.studies.study import Options, Study
from clinrisk.tables.write import spreadsheet_bytes
from clinrisk.ui.admin.study_tables import GAP, study_tables
from clinrisk.ui.admin.train.model_step import option
from clinrisk.ui.admin.train.setup import Setup, submit_once
from clinrisk.ui.blocks import draw_blocks, show_savable
from clinrisk.ui.widgets import draw_warnings, problems_in_place
from clinrisk.workspace import queue
from clinrisk.workspace.datasets import job_upload


def draw_choice(setup: Setup) -> str | None:
    # The Federation page runs its own study, since it must ask about the sites.
    studies = {name: note for name, (_, note) in STUDIES.items() if name != "federation"}
    notes = list(studies.values())
    kind = st.radio(
        "Study",
        list(studies),
        format_func=str.capitalize,
        captions=notes,
        **option(setup, "study-kind", "compare"),
    )
    schema = setup.schema()
    with st.container(horizontal=True):
        default, kinds = "The study's own", kinds_for(schema.outcome.kind)
        models = st.multiselect(
            "Kinds of model", kinds, placeholder=default, **option(setup, "study-models", [], kinds)
        )
        folds = st.number_input(
            "Folds",
            2,
            20,
            None,
            placeholder=default,
            width=180,
            **option(setup, "study-folds", None),
        )
        rows = st.number_input(
            "Rows, at most",
            50,
            None,
            None,
            placeholder="All",
            width=180,
            **option(setup, "study-rows", None),
        )
    fields = {"models": models, "folds": folds, "rows": rows, "device": setup.device}
    options = Options.parse(fields, "the study's options")
    design = prepare(kind, setup.table, schema, options)[1]
    draw_warnings([note for note in design.notes if note.startswith("Left out")])
    st.write(f"It will train **{len(design.arms)} models** on each of **{design.folds} folds**.")
    st.session_state["study"] = {"study": kind, "options": options.model_dump(mode="json")}
    return None


def submit(setup: Setup, admin: str) -> int:
    fields = st.session_state["study"]
    return setup.submit("study", f"{fields['study']} study", fields, admin)


def draw_study(study: Study) -> None:
    st.caption(f"{study.folds}-fold cross-validation on {study.n:,} rows.")
    show_savable(study_figure(study), "study", f"Results of the {study.study} study")
    (_, summary), *others = study_tables(study)
    draw_blocks([summary], "study-summary")
    with st.expander("More measures"):
        draw_blocks(
            [part for title, table in others for part in (Finding(title), table)], "study-more"
        )
    # The notes name the download's columns.
    draw_blocks(
        [[note.replace("'behind_best'", f"“{GAP}”") for note in study.notes]], "study-notes"
    )
    table = study.table()
    st.download_button(
        "Download the table", spreadsheet_bytes(table), f"{study.study}.csv", on_click="ignore"
    )


def draw_result(job: queue.Job, admin: str) -> None:
    study = Study.model_validate(job.result)
    if study.best and st.button(
        f"Train the winner: {KINDS[study.best['model']].title}", type="primary"
    ):
        with problems_in_place():
            upload = job_upload(job.id)
            title = f"train {job.request['name']} on {upload.name}"
            request = job.request | {"settings": study.best}
            number = submit_once("train", title, request, upload, admin)
            st.switch_page("pages/admin/train.py", query_params={"job": str(number)})
    draw_study(study)
