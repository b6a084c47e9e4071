"""The result as a gauge, and a risk as an icon array."""

import math
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from clinrisk.assessment import sentences
from clinrisk.assessment.words import given_percent, of_hundred, of_hundred_each, percent, times
from clinrisk.report.figures.style import BLUE, FAINT, GREY, ORANGE, PALE_ORANGE, frame, literal
from clinrisk.report.rendering import render


def risk_gauge(risk: float, population: float, threshold: float | None = None) -> go.Figure:
    """Spans 0 to 100%, so that a small risk looks small. The population's risk is marked."""
    ticks = {float(tick): f"{tick}%" for tick in (0, 25, 50, 75, 100)}
    if threshold is None:
        return _gauge(risk * 100, percent(risk), ticks, start=0, reference=population * 100)
    at = threshold * 100
    ticks = {tick: text if abs(tick - at) > 9 else "" for tick, text in ticks.items()}
    ticks[at] = f"<b>{sentences.ACT_AT(threshold=given_percent(threshold))}</b>"
    # A band along the dial, from the threshold up.
    band = {"range": [at, 100], "color": GREY, "thickness": 0.14}
    return _gauge(
        risk * 100, percent(risk), ticks, start=0, reference=population * 100, bands=[band]
    )


def odds_gauge(relative_odds: float) -> go.Figure:
    """Uses a log scale, so that half and double the odds lie equally far from 1."""
    max_power = max(3, math.ceil(abs(math.log2(relative_odds))))
    powers = (-max_power, -(max_power // 2), 0, max_power // 2, max_power)
    ticks = {float(p): f"{2**p}×" if p >= 0 else f"1/{2**-p}" for p in powers}
    return _gauge(math.log2(relative_odds), f"{times(relative_odds)}×", ticks, start=0, reference=0)


def score_gauge(
    score: float,
    interval: tuple[float, float],
    population: float,
    ends: tuple[float, float],
    text: str,
) -> go.Figure:
    """The prediction as a needle inside its interval, with the population's mean marked."""
    ticks = {float(tick): f"{tick:.3g}" for tick in np.linspace(*ends, 5)}
    figure = _gauge(score, text, ticks, start=score, reference=population)
    needle = (ends[1] - ends[0]) / 120
    steps = [
        {"range": interval, "color": PALE_ORANGE},
        {"range": [score - needle, score + needle], "color": ORANGE},
    ]
    return figure.update_traces(gauge_steps=steps).update_annotations(font_size=26)


def _gauge(
    value: float,
    text: str,
    ticks: dict[float, str],
    *,
    start: float,
    reference: float,
    bands: Sequence[dict[str, object]] = (),
) -> go.Figure:
    number = {"text": f"<b>{literal(text)}</b>", "font": {"size": 34}, "showarrow": False}
    # The layout goes to the constructor, since each `update_layout` is slower than a prediction.
    layout = frame(150) | {
        "margin": {"l": 84 if bands else 34, "r": 84 if bands else 44, "t": 24, "b": 10},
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
                "steps": [{"range": sorted([start, value]), "color": ORANGE}, *bands],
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


def icon_array(risk: float, competing_risk: float = 0.0) -> str:
    """HTML for 100 people, with the affected ones filled in. `people.css` draws the icons."""
    affected, competing = of_hundred_each(risk, competing_risk)
    label = of_hundred(risk)
    if competing:
        label = sentences.ICONS_COMPETING(share=label, count=competing)
    return render("icon_array.html", affected=affected, competing=competing, label=label)
