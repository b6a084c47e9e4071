"""Attention weights as a heatmap."""

import plotly.graph_objects as go

from clinrisk.data.layout import Array
from clinrisk.figures.style import SEQUENTIAL, finish, labelled_axis, literal


def attention_heatmap(weights: Array, labels: list[str], details: list[str]) -> go.Figure:
    """Query (rows) by key (columns). `details` describes each question in the hover text."""
    texts = [literal(detail, 70) for detail in details]
    hover = [[f"{query}<br>attends to {key}" for key in texts] for query in texts]
    figure = go.Figure(
        go.Heatmap(
            z=weights,
            text=hover,
            hovertemplate="%{text}<br>with %{z:.1%} of its attention<extra></extra>",
            colorscale=SEQUENTIAL,
            zmin=0,
            xgap=1,
            ygap=1,
            colorbar={"tickformat": ".0%", "thickness": 10},
        )
    )
    axis = labelled_axis(labels, 24)
    return finish(
        figure,
        220 + 17 * min(len(labels), 60),
        xaxis=axis | {"title": "Attended to (key)", "tickangle": -60},
        yaxis=axis | {"title": "Attending (query)", "autorange": "reversed"},
    )
