"""The upload of a table, with the reader's options."""

from typing import Any

import streamlit as st

from clinrisk.workspace.datasets import Upload

FORMATS = "CSV, TSV, Excel, Parquet, SPSS, Stata, SAS or XPT, plain or compressed"


def upload_table(
    label: str, key: str, *, with_dictionary: bool = False
) -> tuple[Any, Upload] | None:
    """The file as given, after a value that changes whenever it or an option does."""
    file = st.file_uploader(label, key=f"{key}-file", help=FORMATS)
    with st.expander("Reading options"):
        st.caption("These are detected. Set one only if a message asks for it.")
        with st.container(horizontal=True):
            detect: dict[str, Any] = {"index": None, "placeholder": "Detect"}
            options: dict[str, Any] = {
                "decimal": st.selectbox(
                    "Decimal mark", ["point", "comma"], key=f"{key}-decimal", **detect
                ),
                "separator": st.selectbox(
                    "Separator", [",", ";", "tab", "|", "space"], key=f"{key}-separator", **detect
                ),
                "encoding": st.text_input("Encoding", placeholder="Detect", key=f"{key}-encoding"),
                "sheet": st.text_input(
                    "Excel sheet", placeholder="The largest", key=f"{key}-sheet"
                ),
            }
        with st.container(horizontal=True):
            options["header_row"] = st.number_input(
                "Header row", min_value=1, value=None, placeholder="Detect", key=f"{key}-header-row"
            )
            options["skip_rows"] = st.text_input(
                "Rows to skip",
                placeholder="Detect",
                help="The lines that are not patients, such as 2,40-42, or none.",
                key=f"{key}-skip-rows",
            )
            options["multiline"] = st.selectbox(
                "Cells of several lines", ["yes", "no"], key=f"{key}-multiline", **detect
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
