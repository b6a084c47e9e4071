"""The upload of a table, with the reader's options."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import streamlit as st

from clinrisk.report.rendering import render
from clinrisk.streamlit_internals.sessions import remove_upload_of_this_tab
from clinrisk.ui.held import this_tab
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import callback_state
from clinrisk.web.refusals import REFUSAL_HEADER
from clinrisk.workspace.datasets import Upload

FORMATS = "CSV, TSV, Excel, Parquet, SPSS, Stata, SAS or XPT, plain or compressed"


def explain_refused_uploads() -> None:
    script = render("refusals.html", header=REFUSAL_HEADER)
    st.container(key="refusals").html(script, unsafe_allow_javascript=True)


def _choose_file(label: str, name: str, keep: bool) -> tuple[str, Upload] | None:
    """The file's id and the file. An uploader comes back empty once it has left the screen."""
    kept = st.session_state.setdefault("kept-files", {})
    results = st.session_state.setdefault("done-once", {})
    # Only a new key empties the browser's uploader, as it must be once the tab was cleared.
    key = st.session_state.setdefault("uploader-keys", {}).setdefault(name, uuid.uuid4().hex)

    def take(file: Any) -> None:
        earlier = kept.pop(name, None)
        if earlier and (not file or file.file_id != earlier[0]):
            # The browser has forgotten that file, which would count against the upload limit.
            remove_upload_of_this_tab(earlier[0])
            # These include the table that was read from it.
            results.clear()
        if file:
            kept[name] = file.file_id, Upload(file.name, file.getvalue())

    shown = st.file_uploader(
        label, key=key, help=FORMATS, on_change=lambda: take(callback_state()[key])
    )
    if not shown and not keep:
        take(None)
    if name not in kept:
        return None
    file_id, upload = kept[name]
    this_tab().hold(upload)
    if not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Using **{plain(upload.name)}**.", width="content")
            st.button("Remove", key=f"{name}-remove", on_click=take, args=(None,))
    return file_id, upload


def draw_reading_options(
    arguments: Callable[[str], dict[str, Any]],
) -> tuple[dict[str, Any], AbstractContextManager[object]]:
    """The options that are set, and their expander. `arguments` gives each control its key."""

    def choice(label: str, name: str, values: list[str]) -> str | None:
        return st.selectbox(label, values, None, placeholder="Detect", **arguments(name))

    def text(label: str, name: str, placeholder: str, hint: str | None = None) -> str | None:
        return st.text_input(label, None, placeholder=placeholder, help=hint, **arguments(name))

    options: dict[str, Any] = {}
    expander = st.expander("Reading options")
    with expander:
        st.caption("These are detected. Set one only if a message asks for it.")
        with st.container(horizontal=True):
            options["decimal"] = choice("Decimal mark", "decimal", ["point", "comma"])
            options["separator"] = choice("Separator", "separator", [",", ";", "tab", "|", "space"])
            options["encoding"] = text("Encoding", "encoding", "Detect")
            options["sheet"] = text("Excel sheet", "sheet", "The largest")
        with st.container(horizontal=True):
            options["header_row"] = st.number_input(
                "Header row",
                min_value=1,
                value=None,
                placeholder="Detect",
                **arguments("header_row"),
            )
            hint = "The lines that are not patients, such as 2,40-42, or none."
            options["skip_rows"] = text("Rows to skip", "skip_rows", "Detect", hint)
            options["multiline"] = choice("Cells of several lines", "multiline", ["yes", "no"])
    return {name: value for name, value in options.items() if value}, expander


def upload_table(label: str, key: str, *, keep: bool = False) -> tuple[Any, Upload] | None:
    """An identity, which changes whenever the file or a reading option does, and the upload.

    With `keep`, the file and the options outlast a change of tab or page, in memory.
    """
    file = _choose_file(label, f"{key}-file", keep)
    persist = "session" if keep else None
    options, _ = draw_reading_options(
        lambda name: {"key": f"{key}-{name.replace('_', '-')}", "persist_state": persist}
    )
    if file is None:
        return None
    file_id, upload = file
    return (file_id, options), replace(upload, options=options)
