"""The card's curves, drawn from bands of held-out predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clinrisk.data.outcomes.base import OutcomeType
from clinrisk.data.outcomes.binary import Binary
from clinrisk.data.outcomes.score import Score
from clinrisk.evaluation.bands import pooled
from clinrisk.report.figures.style import BLUE, GREY, LEGEND, ORANGE, finish, literal
from clinrisk.spec.card import Band

HEIGHT = 340
MOST_POINTS = 12
GUIDE = {"color": GREY, "dash": "dot", "width": 1.5}


def _percent(title: str, **more: object) -> dict[str, object]:
    return {"title": title, "tickformat": ".0%", **more}


def _curve(x: Sequence[float], y: Sequence[float], chosen: int) -> go.Figure:
    figure = go.Figure(go.Scatter(x=x, y=y, mode="lines", line_color=BLUE, name="This model"))
    marker = {"color": ORANGE, "size": 11}
    point = {"x": [x[chosen]], "y": [y[chosen]]}
    figure.add_scatter(**point, mode="markers", marker=marker, name="Threshold")
    return figure


def roc_curve(edges: pd.DataFrame, chosen: int) -> go.Figure:
    figure = _curve([*(1 - edges["negative_recall"]), 0], [*edges["recall"], 0], chosen)
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=GUIDE, name="Chance")
    axes = {"xaxis": _percent("1 − specificity"), "yaxis": _percent("Sensitivity")}
    return finish(figure, HEIGHT, **axes, **LEGEND)


def precision_recall_curve(edges: pd.DataFrame, chosen: int) -> go.Figure:
    figure = _curve(list(edges["recall"]), list(edges["precision"]), chosen)
    prevalence = edges["precision"][0]
    figure.add_scatter(x=[0, 1], y=[prevalence] * 2, mode="lines", line=GUIDE, name="Chance")
    axes = {"xaxis": _percent("Recall"), "yaxis": _percent("Precision", range=[0, 1])}
    return finish(figure, HEIGHT, **axes, **LEGEND)


def decision_curve(edges: pd.DataFrame) -> go.Figure:
    figure, thresholds, prevalence = go.Figure(), edges["threshold"], edges["net_benefit"][0]
    for name, benefit, line in [
        ("This model", edges["net_benefit"], {"color": BLUE}),
        ("Act on all", edges["net_benefit_of_all"], {"color": ORANGE, "dash": "dash"}),
        ("Act on none", 0 * thresholds, GUIDE),
    ]:
        figure.add_scatter(x=thresholds, y=benefit, mode="lines", line=line, name=name)
    benefit_axis = {"title": "Net benefit", "range": [-0.15 * prevalence, 1.1 * prevalence]}
    return finish(figure, HEIGHT, xaxis=_percent("Threshold"), yaxis=benefit_axis, **LEGEND)


def _add_histogram(
    figure: go.Figure, bands: Sequence[Band], counts: Sequence[float], top: float, **trace: object
) -> None:
    """Each band is spread evenly over its range. An open end reaches as far as its mean implies."""
    starts = [band.start for band in bands[1:] if band.start is not None] or [bands[0].predicted]
    first, last = 2 * bands[0].predicted - starts[0], 2 * bands[-1].predicted - starts[-1]
    edges = [max(first - 1e-9, 0), *starts[: len(bands) - 1], last + 1e-9]
    grid = np.linspace(0, top, 26)
    shares = np.diff(np.interp(grid, edges, np.cumsum([0, *counts]) / sum(counts)))
    figure.add_bar(x=(grid[1:] + grid[:-1]) / 2, y=shares, opacity=0.6, **trace)


def _top(*sets: Sequence[Band]) -> float:
    return min(1.0, 1.25 * max(max(bands[-1].predicted, bands[-1].observed) for bands in sets))


def _add_points(
    figure: go.Figure, bands: Sequence[Band], outcome_type: OutcomeType, **trace: object
) -> None:
    parts = np.array_split(np.arange(len(bands)), min(len(bands), MOST_POINTS))
    points = [pooled([bands[i] for i in part], outcome_type)[1:] for part in parts]
    bars = {
        "array": [seen.high - seen.value for _, seen in points],
        "arrayminus": [seen.value - seen.low for _, seen in points],
        "thickness": 1,
        "width": 0,
    }
    x, y = [given for given, _ in points], [seen.value for _, seen in points]
    figure.add_scatter(x=x, y=y, error_y=bars, mode="lines+markers", **trace)


def calibration_plot(bands: Sequence[Band], raw: Sequence[Band]) -> go.Figure:
    shown = [("Calibrated", bands, BLUE, "solid"), ("Before calibration", raw, ORANGE, "dash")]
    shown = [entry for entry in shown if entry[1]]
    figure, top = go.Figure(), _top(*(entry[1] for entry in shown))
    figure.add_scatter(x=[0, top], y=[0, top], mode="lines", line=GUIDE, showlegend=False)
    for name, own, colour, dash in shown:
        _add_points(figure, own, Binary(), name=name, line={"color": colour, "dash": dash})
        sizes = [band.n for band in own]
        _add_histogram(figure, own, sizes, top, marker_color=colour, yaxis="y2", showlegend=False)
    return finish(
        figure,
        HEIGHT + 60,
        barmode="overlay",
        xaxis=_percent("Predicted risk", anchor="y2"),
        yaxis=_percent("Observed rate", domain=[0.26, 1]),
        yaxis2=_percent("Rows", domain=[0, 0.19], nticks=3),
        **LEGEND,
    )


def risks_by_outcome(bands: Sequence[Band]) -> go.Figure:
    figure = go.Figure()
    groups = (("Without the event", BLUE, False), ("With the event", ORANGE, True))
    for name, colour, event in groups:
        counts = [band.n * (band.observed if event else 1 - band.observed) for band in bands]
        _add_histogram(figure, bands, counts, _top(bands), name=name, marker_color=colour)
    axes = {"xaxis": _percent("Predicted risk"), "yaxis": _percent("Share of the group")}
    return finish(figure, HEIGHT + 60, barmode="overlay", **axes, **LEGEND)


def score_calibration(bands: Sequence[Band], unit: str) -> go.Figure:
    ends = [bands[0].predicted, bands[-1].predicted]
    figure = go.Figure(go.Scatter(x=ends, y=ends, mode="lines", line=GUIDE))
    _add_points(figure, bands, Score(), line_color=BLUE)
    unit = literal(f" ({unit})") if unit else ""
    return finish(
        figure, HEIGHT, xaxis_title=f"Predicted{unit}", yaxis_title=f"Mean observed{unit}"
    )
