"""The risk as a dial and as a hundred people."""

import math

import numpy as np
import plotly.graph_objects as go

from clinrisk.report.figures.style import BLUE, FAINT, ORANGE, PALE_ORANGE, frame, literal
from clinrisk.report.words import of_hundred, percent, times


def risk_gauge(risk: float, population: float) -> go.Figure:
    """A dial from 0 to 100%, so that a small risk looks small, with the population's marked."""
    ticks = {float(tick): f"{tick}%" for tick in (0, 25, 50, 75, 100)}
    return _dial(risk * 100, percent(risk), ticks, start=0, reference=population * 100)


def odds_gauge(relative_odds: float) -> go.Figure:
    """A logarithmic dial, on which half and double lie equally far from the average."""
    reach = max(3, math.ceil(abs(math.log2(relative_odds))))
    powers = (-reach, -(reach // 2), 0, reach // 2, reach)
    ticks = {float(p): f"{2**p}×" if p >= 0 else f"1/{2**-p}" for p in powers}
    return _dial(math.log2(relative_odds), f"{times(relative_odds)}×", ticks, start=0, reference=0)


def score_gauge(
    score: float,
    interval: tuple[float, float],
    population: float,
    ends: tuple[float, float],
    text: str,
) -> go.Figure:
    """The prediction as a needle inside its interval, with the population's mean marked."""
    ticks = {float(tick): f"{tick:.3g}" for tick in np.linspace(*ends, 5)}
    figure = _dial(score, text, ticks, start=score, reference=population)
    needle = (ends[1] - ends[0]) / 120
    steps = [
        {"range": interval, "color": PALE_ORANGE},
        {"range": [score - needle, score + needle], "color": ORANGE},
    ]
    return figure.update_traces(gauge_steps=steps).update_annotations(font_size=26)


def _dial(
    value: float, text: str, ticks: dict[float, str], *, start: float, reference: float
) -> go.Figure:
    number = {"text": f"<b>{literal(text)}</b>", "font": {"size": 34}, "showarrow": False}
    # Given all at once: each later update would take Plotly longer than the risk takes us.
    layout = frame(150) | {
        "margin": {"l": 34, "r": 44, "t": 24, "b": 10},
        "annotations": [number | {"x": 0.5, "y": 0, "yanchor": "bottom"}],
    }
    return go.Figure(
        go.Indicator(
            mode="gauge",
            value=value,
            gauge={
                "axis": {
                    "range": [min(ticks), max(ticks)],
                    "tickvals": list(ticks),
                    "ticktext": list(ticks.values()),
                },
                # Plotly's own bar can only start at the left end.
                "bar": {"thickness": 0},
                "steps": [{"range": sorted([start, value]), "color": ORANGE}],
                "bgcolor": FAINT,
                "borderwidth": 0,
                "threshold": {
                    "value": reference + 1e-9,
                    "thickness": 1,
                    "line": {"color": BLUE, "width": 4},
                },
            },
        ),
        layout,
    )


def icon_array(risk: float) -> str:
    """HTML for a hundred figures, of which the affected are filled. The stylesheet draws them."""
    affected = min(round(risk * 100), 99) if risk >= 0.0095 else 0
    people = '<i class="affected"></i>' * affected + "<i></i>" * (100 - affected)
    return f'<div class="icon-array" role="img" aria-label="{of_hundred(risk)}">{people}</div>'
