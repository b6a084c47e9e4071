"""Widgets that several parts of the Outcome step use."""

from typing import Any

import streamlit as st

from clinrisk.tables.columns import Columns
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.widgets import bound


def column_picker(setup: Setup, label: str, value: str, changed: Any, **options: Any) -> None:
    columns = Columns(setup.table)
    shown = str(columns.get(value).name) if value and value in columns else None
    arguments = bound(f"train-{label}", shown, changed)
    st.selectbox(label, list(setup.table.columns), index=None, **options, **arguments)
