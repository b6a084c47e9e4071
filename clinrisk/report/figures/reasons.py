"""Shapley values as a waterfall chart, and importances as bars."""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from clinrisk.base.arrays import Array
from clinrisk.report.figures.style import BLUE, FAINT, GREY, ORANGE, finish, labelled_axis, literal
from clinrisk.report.words import ResultFormat

FOLLOWS_MARK = "†"
FOLLOWS_NOTE = f"{FOLLOWS_MARK} This answer may follow from the disease, and not lead to it."
NOT_ADVICE = (
    "These are associations, not causes: changing an answer need not change the patient's risk."
)


@dataclass(frozen=True)
class Reason:
    text: str
    amount: float
    follows_outcome: bool = False

    @property
    def label(self) -> str:
        return f"{FOLLOWS_MARK} {self.text}" if self.follows_outcome else self.text


def largest(reasons: list[Reason], most: int) -> list[Reason]:
    """The first few reasons, and the rest as one, so that the sum is kept."""
    if len(reasons) <= most + 1:
        return reasons
    rest = reasons[most:]
    return [*reasons[:most], Reason(f"{len(rest)} other answers", sum(r.amount for r in rest))]


def waterfall(reasons: list[Reason], baseline: float, scale: ResultFormat, start: str) -> go.Figure:
    total = baseline + sum(reason.amount for reason in reasons)
    labels = [start, *(reason.label for reason in reasons), "This patient"]
    texts = [scale.level(baseline), *(scale.change(r.amount) for r in reasons), scale.level(total)]
    path = np.cumsum([0, baseline, *(reason.amount for reason in reasons)]) * scale.factor
    figure = go.Figure(
        go.Waterfall(
            orientation="h",
            measure=["absolute", *["relative"] * len(reasons), "total"],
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
    padding = 0.14 * np.ptp(path)
    return finish(
        figure,
        70 + 28 * len(labels),
        yaxis=labelled_axis(labels, 42) | {"autorange": "reversed", "tickfont": {"size": 13}},
        xaxis={
            "title": literal(scale.axis_title),
            "range": [path.min() - padding, path.max() + padding],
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
    return finish(
        figure,
        80 + 21 * len(order),
        yaxis=labelled_axis([labels[index] for index in order], 36) | {"autorange": "reversed"},
        xaxis={"title": literal(title), "tickformat": tick_format},
    )
