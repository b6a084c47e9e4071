"""What surrounds every page."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from clinrisk.errors import ClinriskError
from clinrisk.files import ASSETS
from clinrisk.schema import SYNTHETIC, Schema
from clinrisk.ui.text import plain


def set_up_frame() -> None:
    st.set_page_config(page_title="clinrisk", page_icon=str(ASSETS / "icon.svg"), layout="wide")
    st.logo(str(ASSETS / "logo.svg"), size="large")
    st.html(ASSETS / "styles.css")


def draw_synthetic_banner(schema: Schema) -> None:
    if schema.synthetic:
        st.warning(SYNTHETIC)


def run_page(page: StreamlitPage) -> None:
    try:
        page.run()
    except ClinriskError as error:
        st.error(plain(str(error)))
