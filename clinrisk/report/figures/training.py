"""Figures for the Train page."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Item
from clinrisk.report.figures.style import BLUE, GREY, LEGEND, ORANGE, finish, labelled_axis

MOST_BARS = 30


def loss_curves(points: Sequence[Sequence[float]]) -> go.Figure:
    epochs, training, held_out = zip(*points, strict=True)
    figure = go.Figure()
    if any(training):
        figure.add_scatter(
            x=epochs, y=training, name="Training", line={"color": BLUE, "dash": "dot"}
        )
    figure.add_scatter(x=epochs, y=held_out, name="Held out", line={"color": ORANGE})
    return finish(figure, 300, xaxis_title="Epoch", yaxis_title="Loss", **LEGEND)


def distribution(item: Item, values: Array, groups: dict[str, Array]) -> go.Figure:
    """How each outcome group answered one item, as shares of the group."""
    known = ~np.isnan(values)
    labels, codes = item.categories, np.nan_to_num(values).astype(int)
    if not labels and known.any():
        distinct = np.unique(values[known])
        if len(distinct) <= 12:
            labels, codes = [f"{v:g}" for v in distinct], np.searchsorted(distinct, values)
        else:
            low, high = np.quantile(values[known], [0.02, 0.98])
            edges = np.unique(np.linspace(low, high, 11))
            labels = [f"under {edges[0]:.3g}", *(f"from {edge:.3g}" for edge in edges)]
            codes = np.searchsorted(edges, values, side="right")
    codes, labels = np.where(known, codes, len(labels)), [*labels, "(unknown)"]
    counts = np.bincount(codes, minlength=len(labels))
    shown = np.sort(np.argsort(-counts, kind="stable")[:MOST_BARS])
    figure = go.Figure()
    for (name, rows), colour in zip(groups.items(), (BLUE, ORANGE), strict=False):
        shares = np.bincount(codes[rows], minlength=len(labels)) / max(1, rows.sum())
        figure.add_bar(y=shares[shown], name=name, marker_color=colour, hovertemplate="%{y:.1%}")
    axes = {
        "xaxis": labelled_axis([labels[code] for code in shown]),
        "yaxis": {"tickformat": ".0%", "title": "Share of the group"},
    }
    return finish(figure, 320, **axes, **LEGEND)


def missingness(labels: list[str], shares: Array) -> go.Figure:
    order = [index for index in np.argsort(-shares, kind="stable")[:15] if shares[index] > 0]
    figure = go.Figure().add_bar(
        x=shares[order], marker_color=GREY, orientation="h", hovertemplate="%{x:.1%}<extra></extra>"
    )
    return finish(
        figure,
        90 + 22 * len(order),
        yaxis=labelled_axis([labels[index] for index in order]) | {"autorange": "reversed"},
        xaxis={"tickformat": ".0%", "title": "Share of rows without an answer"},
    )
