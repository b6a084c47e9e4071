"""Cumulative incidence over time: one patient's, a table's, and each risk group's."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from clinrisk.base.arrays import Array
from clinrisk.base.durations import in_plainest_unit
from clinrisk.report.figures.style import BLUE, GREY, LEGEND, ORANGE, PURPLE, frame, literal
from clinrisk.spec.card import RiskGroup
from clinrisk.spec.schema import Outcome

GROUP_COLOURS = (BLUE, GREY, PURPLE, ORANGE)


def _time_scale(outcome: Outcome) -> tuple[float, str]:
    """The factor from the data's unit of time to the one that is shown, and that one's name."""
    horizon = outcome.follow_up_needed or 1
    count, unit = in_plainest_unit(horizon, outcome.time_unit)
    if count < 3:
        count, unit = horizon, outcome.time_unit
    return count / horizon, unit.capitalize() or literal(outcome.follow_up, 30)


def _figure(traces: list[go.Scatter], outcome: Outcome, height: int, title: str = "") -> go.Figure:
    factor, unit = _time_scale(outcome)
    # Everything goes to the constructor, since each `update_layout` is slower than a prediction.
    axes = {
        "xaxis": {"title": unit, "range": [0, 1.02 * factor * (outcome.follow_up_needed or 1)]},
        "yaxis": {
            "title": title,
            "tickformat": ".1~%",
            "hoverformat": ".1%",
            "rangemode": "tozero",
        },
    }
    return go.Figure(traces, frame(height) | LEGEND | axes | {"hovermode": "x unified"})


def patient_curve(
    times: Array, own: Array, average: Array, label: str, outcome: Outcome
) -> go.Figure:
    """`label` says whose the `average` curve is."""
    x = (times * _time_scale(outcome)[0]).round(3).tolist()
    lines = [
        ("This patient", own, {"color": ORANGE, "width": 3}),
        (label, average, {"color": BLUE, "dash": "dash"}),
    ]
    traces = [go.Scatter(x=x, y=y.tolist(), mode="lines", name=n, line=s) for n, y, s in lines]
    return _figure(traces, outcome, 190)


def observed_curves(times: Array, curves: Array, outcome: Outcome) -> go.Figure:
    """`curves` has shape (2, times): the event's, then the competing event's."""
    x = times * _time_scale(outcome)[0]
    shown = [("The event", curves[0], ORANGE)]
    shown += [("A competing event", curves[1], PURPLE)] if outcome.competing else []
    traces = [
        go.Scatter(x=x, y=y, mode="lines", name=name, line={"color": colour, "shape": "hv"})
        for name, y, colour in shown
    ]
    return _figure(traces, outcome, 280, "Cumulative incidence")


def risk_group_curves(groups: Sequence[RiskGroup], outcome: Outcome) -> go.Figure:
    """A line for each group's mean prediction, and points for what was observed."""
    traces, factor = [], _time_scale(outcome)[0]
    colours = [GROUP_COLOURS[round(n)] for n in np.linspace(0, len(GROUP_COLOURS) - 1, len(groups))]
    for number, (group, colour) in enumerate(zip(groups, colours, strict=True), start=1):
        x, name = np.array(group.times) * factor, f"Group {number} ({group.n:,})"
        own = {"legendgroup": name, "line": {"color": colour}}
        traces.append(
            go.Scatter(x=[0, *x], y=[0, *group.predicted], mode="lines", name=name, **own)
        )
        observed = {at: seen for at, seen in zip(x, group.observed, strict=False) if seen}
        bars = {
            "array": [seen.high - seen.value for seen in observed.values()],
            "arrayminus": [seen.value - seen.low for seen in observed.values()],
            "thickness": 1,
            "width": 0,
        }
        points = {"x": list(observed), "y": [seen.value for seen in observed.values()]}
        traces.append(
            go.Scatter(
                **points, error_y=bars, mode="markers", name="Observed", showlegend=False, **own
            )
        )
    return _figure(traces, outcome, 380, "Cumulative incidence")
