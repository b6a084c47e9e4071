"""The buttons that download a card or a validation report."""

from collections.abc import Callable

import streamlit as st

from clinrisk.report.document import Document


def draw_downloads(document: Callable[[], Document], stem: str) -> None:
    """The document is made only on a click."""
    for label, content, suffix in (
        ("Download the report", lambda: document().html(), "html"),
        ("All figures and tables", lambda: document().zip(), "zip"),
    ):
        st.download_button(
            label, content, f"{stem}.{suffix}", key=f"{stem}-{suffix}", on_click="ignore"
        )
