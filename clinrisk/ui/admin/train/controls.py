"""Widgets that several parts of the Outcome step use."""

from typing import Any

import streamlit as st

from clinrisk.base.errors import shorten
from clinrisk.tables.codebook import column_info
from clinrisk.tables.columns import Columns
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.widgets import bound


def column_picker(setup: Setup, label: str, value: str, changed: Any, **options: Any) -> None:
    columns = Columns(setup.table)
    shown = str(columns.get(value).name) if value and value in columns else None
    arguments = bound(f"train-{label}", shown, changed)

    def labelled(name: str) -> str:
        text = column_info(setup.table, name).get("label")
        return f"{name} ({shorten(text)})" if text and text != name else name

    names = list(setup.table.columns)
    st.selectbox(label, names, index=None, format_func=labelled, **options, **arguments)
