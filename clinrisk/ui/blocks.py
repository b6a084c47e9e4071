"""Draws a model card's blocks with Streamlit, each figure and table with buttons that save it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import count, cycle

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from clinrisk.report.blocks import About, Block, Figures, Finding, Folded, Heading, Highlights
from clinrisk.report.document import Place, file_stem, image, table_title
from clinrisk.report.rendering import render
from clinrisk.tables.write import spreadsheet_bytes
from clinrisk.ui.downloads import download_button
from clinrisk.ui.messages import for_app
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import show_figure


def show_savable(figure: go.Figure, key: str, title: str, stem: str = "") -> None:
    with st.container(gap=None):
        show_figure(figure, key, title)
        with st.container(horizontal=True):
            for suffix in ("svg", "png"):
                _save_button(partial(image, figure, suffix), stem or file_stem(title), suffix, key)


def _show_table(table: pd.DataFrame, key: str, stem: str) -> None:
    with st.container(gap=None):
        st.html(render("table.html", table=table))
        _save_button(partial(spreadsheet_bytes, table), stem, "csv", key)


def _save_button(content: partial[bytes], stem: str, suffix: str, key: str) -> None:
    """The file is made only on a click."""
    download_button(
        f":small[:gray[Save {suffix.upper()}]]",
        content,
        f"{stem}.{suffix}",
        key=f"save-{key}-{suffix}",
        type="tertiary",
    )


def draw_blocks(blocks: Iterable[Block], key: str, place: Place | None = None) -> None:
    """`key` must be the only one of its name on the page."""
    keys = (f"{key}-{number}" for number in count())
    place = place or Place()
    for block in blocks:
        match block:
            case About(sample, inner):
                draw_blocks(inner, next(keys), replace(place, sample=sample))
            case Heading(text):
                st.subheader(plain(text), anchor=False)
                place = replace(place, heading=text)
            case Finding(text):
                st.write(f"**{plain(text)}**")
            case Highlights(figures):
                st.html(render("highlights.html", figures=figures))
            case Folded(title, inner):
                with st.expander(title):
                    draw_blocks(inner, next(keys), replace(place, heading=title))
            case Figures(titled, wide):
                columns = st.columns(1 if wide else 3 if len(titled) % 3 == 0 else 2)
                for column, (title, figure) in zip(cycle(columns), titled.items()):
                    with column:
                        st.write(f"**{plain(title)}**")
                        show_savable(figure, next(keys), title, place.stem(title))
            case list():
                st.markdown("\n".join(f"- {for_app(point)}" for point in block))
            case str():
                st.caption(plain(block))
            case _:
                _show_table(block, next(keys), place.stem(table_title(block)))
