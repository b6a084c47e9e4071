"""Navigation. Pages live in subfolders, where Streamlit can't open them without this file."""

import streamlit as st

from clinrisk.ui.frame import run_page, set_up_frame

set_up_frame()
pages = [
    st.Page("pages/clinic/assess.py", title="Assess", default=True),
]
run_page(st.navigation(pages, position="top"))
