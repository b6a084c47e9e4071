"""The upload of a table, with the reader's options."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import streamlit as st

from clinrisk.report.rendering import render
from clinrisk.streamlit_internals.sessions import remove_upload_of_this_tab
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import callback_state
from clinrisk.web.refusals import REFUSAL_HEADER
from clinrisk.workspace.datasets import Upload

FORMATS = "CSV, TSV, Excel, Parquet, SPSS, Stata, SAS or XPT, plain or compressed"


def explain_refused_uploads() -> None:
    script = render("refusals.html", header=REFUSAL_HEADER)
    st.container(key="refusals").html(script, unsafe_allow_javascript=True)


def _kept_file(label: str, key: str) -> Any:
    """An uploader comes back empty once it has left the screen, so its file is held beside it."""
    kept = st.session_state.setdefault("kept-files", {})

    def keep(file: Any) -> None:
        # The browser has forgotten the earlier file, which would count against the upload limit.
        if (earlier := kept.get(key)) and (not file or file.file_id != earlier.file_id):
            remove_upload_of_this_tab(earlier.file_id)
        kept[key] = file

    shown = st.file_uploader(
        label, key=key, help=FORMATS, on_change=lambda: keep(callback_state()[key])
    )
    file = kept.get(key)
    if file and not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Using **{plain(file.name)}**.", width="content")
            st.button("Remove", key=f"{key}-remove", on_click=keep, args=(None,))
    return file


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
    if keep:
        file = _kept_file(label, f"{key}-file")
    else:
        file = st.file_uploader(label, key=f"{key}-file", help=FORMATS)
    persist = "session" if keep else None
    options, _ = draw_reading_options(
        lambda name: {"key": f"{key}-{name.replace('_', '-')}", "persist_state": persist}
    )
    if file is None:
        return None
    return (file.file_id, options), Upload(file.name, file.getvalue(), options)
