"""The upload of a table, with the reader's options."""

from typing import Any

import streamlit as st

from clinrisk.ui.text import plain
from clinrisk.ui.widgets import callback_state
from clinrisk.workspace.datasets import Upload

FORMATS = "CSV, TSV, Excel, Parquet, SPSS, Stata, SAS or XPT, plain or compressed"


def _kept_file(label: str, key: str) -> Any:
    """An uploader comes back empty once it has left the screen, so its file is held beside it."""
    kept = st.session_state.setdefault("kept-files", {})
    shown = st.file_uploader(
        label, key=key, help=FORMATS, on_change=lambda: kept.update({key: callback_state()[key]})
    )
    file = kept.get(key)
    if file and not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Using **{plain(file.name)}**.", width="content")
            st.button("Remove", key=f"{key}-remove", on_click=kept.pop, args=(key, None))
    return file


def upload_table(
    label: str, key: str, *, with_dictionary: bool = False, keep: bool = False
) -> tuple[Any, Upload] | None:
    """The file as given, after a value that changes whenever it or an option does.

    With `keep`, the file and the options outlast a change of tab or page, in memory.
    """
    if keep:
        file = _kept_file(label, f"{key}-file")
    else:
        file = st.file_uploader(label, key=f"{key}-file", help=FORMATS)

    def option(name: str) -> dict[str, Any]:
        return {"key": f"{key}-{name}", "persist_state": "session" if keep else None}

    with st.expander("Reading options"):
        st.caption("These are detected. Set one only if a message asks for it.")
        with st.container(horizontal=True):
            detect: dict[str, Any] = {"index": None, "placeholder": "Detect"}
            options: dict[str, Any] = {
                "decimal": st.selectbox(
                    "Decimal mark", ["point", "comma"], **option("decimal"), **detect
                ),
                "separator": st.selectbox(
                    "Separator", [",", ";", "tab", "|", "space"], **option("separator"), **detect
                ),
                "encoding": st.text_input("Encoding", placeholder="Detect", **option("encoding")),
                "sheet": st.text_input("Excel sheet", placeholder="The largest", **option("sheet")),
            }
        with st.container(horizontal=True):
            options["header_row"] = st.number_input(
                "Header row", min_value=1, value=None, placeholder="Detect", **option("header-row")
            )
            options["skip_rows"] = st.text_input(
                "Rows to skip",
                placeholder="Detect",
                help="The lines that are not patients, such as 2,40-42, or none.",
                **option("skip-rows"),
            )
            options["multiline"] = st.selectbox(
                "Cells of several lines", ["yes", "no"], **option("multiline"), **detect
            )
        dictionary = None
        if with_dictionary:
            dictionary = st.file_uploader("REDCap data dictionary", key=f"{key}-dictionary")
    if file is None:
        return None
    given = {name: value for name, value in options.items() if value}
    identity = (file.file_id, given, dictionary and dictionary.file_id)
    return identity, Upload(
        file.name, file.getvalue(), given, dictionary.getvalue() if dictionary else None
    )
