"""Step 3: the questionnaire."""

import streamlit as st

from clinrisk.base.errors import ClinriskError
from clinrisk.data.layout import Layout
from clinrisk.spec.schema import Schema
from clinrisk.ui.admin.train.data_step import draw_reuse
from clinrisk.ui.admin.train.schema_table import apply_edit, schema_table
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.clinic.draft import Draft
from clinrisk.ui.clinic.form import Form
from clinrisk.ui.widgets import callback_state


def draw(setup: Setup) -> str | None:
    schema = setup.schema()
    with st.container(horizontal=True):
        st.download_button(
            "Download the schema", schema.to_toml(), "schema.toml", on_click="ignore"
        )
        with st.popover("Upload a schema"):
            label = "A schema file (.toml)"
            st.file_uploader(label, key="train-schema", on_change=_upload, args=(setup,))
        draw_reuse(setup)
        if setup.choices.given:
            st.button("Guess from the data", on_click=setup.adopt, args=(None,))
    tabs = ["Schema", "The clinician's form"]
    editor, preview = st.tabs(tabs, key="train-tabs", on_change="rerun")
    with editor:
        _draw_editor(setup, schema)
    if preview.open:
        draft = st.session_state.get("train-preview")
        if draft is None or draft.layout.schema != schema:
            draft = st.session_state["train-preview"] = Draft(Layout(schema))
        with preview, st.container(width=760):
            Form(draft).draw()
    return None


def _upload(setup: Setup) -> None:
    if file := callback_state()["train-schema"]:
        try:
            setup.adopt(Schema.from_toml(file.getvalue(), file.name))
        except ClinriskError as error:
            setup.problem = str(error)


def _draw_editor(setup: Setup, schema: Schema) -> None:
    table, key = schema_table(schema), f"train-editor-{setup.revision}"

    def changed() -> None:
        with setup.changing() as choices:
            for row, edits in callback_state()[key]["edited_rows"].items():
                for heading, value in edits.items():
                    apply_edit(choices, schema, table["Column"][int(row)], heading, value)

    source = "From the chosen schema" if setup.choices.given else "Guessed from the data"
    st.caption(
        f"{source}. Double-click a cell to change it. Under Levels, reorder the answers, or reword "
        "one as `1 = Male`. A value outside Min and Max counts as unknown."
    )
    st.data_editor(
        table,
        key=key,
        on_change=changed,
        hide_index=True,
        disabled=["Column"],
        placeholder="",
        height=560 if len(table) > 15 else "content",
        column_config={
            "Kind": st.column_config.SelectboxColumn(
                options=["number", "choice", "checkboxes"], required=True
            ),
            "Wording": st.column_config.TextColumn(width="medium"),
            "Levels": st.column_config.TextColumn(width="medium"),
        },
    )
