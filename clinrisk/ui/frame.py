"""What surrounds every page."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from clinrisk.errors import ClinriskError
from clinrisk.files import ASSETS
from clinrisk.ui.text import plain


def set_up_frame() -> None:
    st.set_page_config(page_title="clinrisk", page_icon=str(ASSETS / "icon.svg"), layout="wide")
    st.logo(str(ASSETS / "logo.svg"), size="large")
    st.html(ASSETS / "styles.css")


def run_page(page: StreamlitPage) -> None:
    try:
        page.run()
    except ClinriskError as error:
        st.error(plain(str(error)))
