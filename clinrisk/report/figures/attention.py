"""Attention weights as heatmaps and curves."""

import numpy as np
import plotly.graph_objects as go

from clinrisk.base.arrays import Array
from clinrisk.report.figures.style import (
    BLUE,
    DIVERGING,
    GREY,
    LEGEND,
    ORANGE,
    SEQUENTIAL,
    finish,
    labelled_axis,
    literal,
)


def _heatmap(
    values: Array, hover: list[list[str]], *, signed: bool, top: float | None
) -> go.Figure:
    return go.Figure().add_heatmap(
        z=values,
        text=hover,
        hovertemplate=f"%{{text}}: %{{z:{'+' if signed else ''}.1%}}<extra></extra>",
        colorscale=DIVERGING if signed else SEQUENTIAL,
        zmid=0 if signed else None,
        zmin=None if signed else 0,
        zmax=None if signed else top or float(values.max()),
        xgap=1,
        ygap=1 if len(values) <= 60 else 0,
        colorbar={"tickformat": ".0%", "thickness": 10},
    )


def least_width(heatmap: go.Figure) -> int:
    """The width in pixels below which a heatmap's labels would overlap or be clipped."""
    longest_row_label = max(map(len, heatmap.layout.yaxis.ticktext or [""]))
    return 110 + 7 * longest_row_label + 18 * len(heatmap.layout.xaxis.tickvals)


def attention_heatmap(
    weights: Array,
    labels: list[str],
    details: list[str],
    order: Array,
    *,
    signed: bool = False,
    top: float | None = None,
) -> go.Figure:
    """Query (rows) by key (columns), for the questions in `order`. `details` is for hovering."""
    texts = [literal(details[index], 70) for index in order]
    tooltip = "{}<br>attends to {}<br>Share of its attention"
    hover = [[tooltip.format(query, key) for key in texts] for query in texts]
    axis = labelled_axis([labels[index] for index in order], 24)
    return finish(
        _heatmap(weights[np.ix_(order, order)], hover, signed=signed, top=top),
        220 + 17 * len(order),
        xaxis=axis | {"title": "Attended to (key)", "tickangle": -60},
        yaxis=axis | {"title": "Attending (query)", "autorange": "reversed"},
    )


def received_heatmap(shares: Array, rows: list[str], labels: list[str], order: Array) -> go.Figure:
    """The attention that each question receives, for each of some patients, groups or members."""
    hover = [[literal(f"{row}, {labels[index]}") for index in order] for row in rows]
    unlabelled = {"title": "Patients", "showticklabels": False}
    yaxis = labelled_axis(rows, 34) if len(rows) <= 40 else unlabelled
    return finish(
        _heatmap(shares[:, order], hover, signed=False, top=None),
        min(680, 170 + 30 * len(rows)),
        xaxis=labelled_axis([labels[index] for index in order], 24) | {"tickangle": -60},
        yaxis=yaxis | {"autorange": "reversed"},
    )


def importance_scatter(
    attention: Array, importance: Array, labels: list[str], title: str
) -> go.Figure:
    named = set(np.argsort(-attention)[:5]) | set(np.argsort(-importance)[:5])
    figure = go.Figure().add_scatter(
        x=attention,
        y=importance,
        mode="markers+text",
        text=[literal(label, 22) if index in named else "" for index, label in enumerate(labels)],
        textposition="top center",
        cliponaxis=False,
        hovertext=[literal(label) for label in labels],
        hoverinfo="text",
        marker={"color": BLUE, "size": 9},
    )
    xaxis = {"title": "Attention received", "tickformat": ".0%"}
    return finish(figure, 400, xaxis=xaxis, yaxis_title=literal(title))


def hiding_curves(counts: Array, curves: Array, names: tuple[str, ...], title: str) -> go.Figure:
    """Deletion curves (names, steps): the change in prediction as `counts` questions go."""
    figure = go.Figure()
    styles = ((ORANGE, "solid"), (GREY, "dot"), (BLUE, "dash"))
    for curve, name, (colour, dash) in zip(curves, names, styles, strict=False):
        figure.add_scatter(
            x=[0, *counts], y=[0, *curve], name=name, line={"color": colour, "dash": dash}
        )
    return finish(figure, 400, xaxis_title="Questions hidden", yaxis_title=literal(title), **LEGEND)
