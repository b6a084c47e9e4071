"""Shapley values as a waterfall chart, and importances as bars."""

import textwrap

import numpy as np
import plotly.graph_objects as go

from clinrisk.assessment.reasons import Reasons
from clinrisk.base.arrays import Array
from clinrisk.report.figures.style import BLUE, FAINT, GREY, ORANGE, finish, labelled_axis, literal

# Labels wrap at this many characters, which leaves the bars half of a phone's width.
LINE_LENGTH = 26


def _wrapped(text: str) -> str:
    return "<br>".join(map(literal, textwrap.wrap(text, LINE_LENGTH, max_lines=3, placeholder="…")))


def _row_axis(labels: list[str], least_height: int) -> tuple[dict[str, object], int]:
    """An axis of wrapped labels from the top down, and the height that keeps them apart."""
    texts = [_wrapped(label) for label in labels]
    lines = np.array([text.count("<br>") + 1 for text in texts] + [1])
    # Labels are centred on their rows, so two neighbours need the mean of their heights.
    row_height = max(least_height, 8 * int((lines[:-1] + lines[1:]).max(initial=0)) + 4)
    axis = {"ticktext": texts, "range": [len(labels) - 0.4, -0.6], "tickfont": {"size": 12}}
    return labelled_axis(labels) | axis, row_height * len(labels)


def waterfall(reasons: Reasons) -> go.Figure:
    steps, printed, scale = reasons.steps, reasons.printed, reasons.result_format
    labels = [reasons.start_label, *(step.label for step in steps), "This patient"]
    texts = [printed.start, *printed.changes, printed.end]
    path = np.cumsum([0, reasons.start, *(step.amount for step in steps)]) * scale.factor
    figure = go.Figure(
        go.Waterfall(
            orientation="h",
            measure=["absolute", *["relative"] * len(steps), "total"],
            x=[*np.diff(path), 0],
            y=list(range(len(labels))),
            text=[literal(text) for text in texts],
            textposition="outside",
            cliponaxis=False,
            hovertext=[literal(f"{a}: {b}") for a, b in zip(labels, texts, strict=True)],
            hoverinfo="text",
            increasing={"marker": {"color": ORANGE}},
            decreasing={"marker": {"color": BLUE}},
            totals={"marker": {"color": GREY}},
            connector={"line": {"color": FAINT}},
        )
    )
    # The amounts are written beside the bars, in room that must suffice on a phone.
    padding = 0.25 * np.ptp(path)
    falls_to = path[1:][np.diff(path) < 0]
    left = min(path.min(), falls_to.min(initial=np.inf) - padding)
    yaxis, height = _row_axis(labels, 28)
    return finish(
        figure,
        90 + height,
        margin_r=8 + 6 * max(0, max(map(len, texts)) - 3),
        yaxis=yaxis,
        xaxis={
            "title": _wrapped(scale.axis_title),
            "range": [left, path.max() + padding],
        },
    )


def ranked_bars(
    labels: list[str], values: Array, title: str, tick_format: str = ".0%", most: int = 25
) -> go.Figure:
    order = np.argsort(-values, kind="stable")[:most]
    figure = go.Figure(
        go.Bar(
            x=values[order],
            orientation="h",
            marker_color=BLUE,
            hovertext=[literal(labels[index]) for index in order],
            hovertemplate=f"%{{hovertext}}: %{{x:{tick_format}}}<extra></extra>",
        )
    )
    yaxis, height = _row_axis([labels[index] for index in order], 21)
    xaxis = {"title": _wrapped(title), "tickformat": tick_format}
    return finish(figure, 100 + height, yaxis=yaxis, xaxis=xaxis)
