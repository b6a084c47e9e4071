"""Colours and layout shared by all figures.

Blue against orange stays distinct in the common kinds of colour blindness, and each colour reads
on both a light and a dark page. There is no green: no result here means "safe".
"""

import html

import plotly.graph_objects as go

from clinrisk.base.errors import shorten

BLUE = "#2f7fc1"
ORANGE = "#d9730d"
PURPLE = "#8064c8"
GREY = "#8691a0"
FAINT = "rgba(134, 145, 160, 0.25)"
SEQUENTIAL = "Cividis"
DIVERGING = [[0, BLUE], [0.5, "rgba(134, 145, 160, 0.12)"], [1, ORANGE]]
LEGEND = {"showlegend": True, "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"}}


def literal(text: str, most: int = 200) -> str:
    """Escape users' text, since Plotly would otherwise render tags and fill in %{...} fields."""
    return html.escape(shorten(text, most), quote=False).replace("%{", "%&#123;")


def labelled_axis(labels: list[str], most: int = 28) -> dict[str, object]:
    """An axis of positions, not categories, since two labels may be the same."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [literal(label, most) for label in labels],
        "automargin": True,
        "showgrid": False,
        "zeroline": False,
    }


def frame(height: int) -> dict[str, object]:
    return {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "dragmode": False,
        "showlegend": False,
    }


def finish(figure: go.Figure, height: int, **layout: object) -> go.Figure:
    return figure.update_layout(**frame(height)).update_layout(**layout)
