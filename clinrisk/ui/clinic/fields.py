"""The field for a number, and the script that the clinic's fields need in the browser."""

from typing import Any

import streamlit as st

from clinrisk.report.rendering import render
from clinrisk.ui.text import plain

# `fields.html` gives a phone's decimal keypad to the fields whose key starts with this. That
# keypad has no minus sign, so it is only for numbers that can't be negative.
UNSIGNED = "unsigned"


def number_field(
    label: str, *, help_text: str = "", placeholder: str = "Unknown", width: int = 340, **state: Any
) -> str:
    """The text as typed, for `entries` to read."""
    text = st.text_input(
        plain(label),
        placeholder=placeholder,
        help=plain(help_text) or None,
        # The browser must not offer one patient's numbers for the next.
        autocomplete="off",
        width=width,
        **state,
    )
    return text or ""


def load_field_script() -> None:
    st.container(key="field-script").html(render("fields.html"), unsafe_allow_javascript=True)
