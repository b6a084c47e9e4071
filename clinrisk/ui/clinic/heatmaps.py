"""Shows a heatmap at a width where its labels can be read, scrolling sideways if it must."""

import plotly.graph_objects as go
import streamlit as st

from clinrisk.report.figures.attention import least_width
from clinrisk.ui.blocks import show_savable


def show_heatmap(figure: go.Figure, key: str, description: str) -> None:
    st.html(f"<style>.st-key-{key} {{ min-width: {least_width(figure)}px; }}</style>")
    with st.container(key=f"scrolling-{key}"):
        show_savable(figure, key, description)
