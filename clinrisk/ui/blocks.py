"""Draws a model card's blocks with Streamlit."""

from collections.abc import Iterable

import streamlit as st

from clinrisk.report.blocks import Block, Figures, Finding, Heading
from clinrisk.report.card.page import table_html
from clinrisk.ui.messages import for_app
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import show_figure


def draw_blocks(blocks: Iterable[Block], key: str = "card") -> None:
    for block in blocks:
        match block:
            case Heading(text):
                st.subheader(plain(text), anchor=False)
            case Finding(text):
                st.write(f"**{plain(text)}**")
            case Figures(titled):
                for column, (title, figure) in zip(st.columns(2), titled.items(), strict=False):
                    with column:
                        st.write(f"**{title}**")
                        show_figure(figure, f"{key}-{title}", title)
            case list():
                st.markdown("\n".join(f"- {for_app(point)}" for point in block))
            case str():
                st.caption(plain(block))
            case _:
                st.html(table_html(block))
