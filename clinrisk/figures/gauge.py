"""The risk as a dial and as a hundred people."""

import plotly.graph_objects as go

from clinrisk.figures.style import BLUE, FAINT, ORANGE, finish
from clinrisk.figures.words import of_hundred, percent


def risk_gauge(risk: float, population: float) -> go.Figure:
    """A dial from 0 to 100%, so that a small risk looks small, with the population's marked."""
    figure = go.Figure(
        go.Indicator(
            mode="gauge",
            value=risk * 100,
            gauge={
                "axis": {"range": [0, 100], "ticksuffix": "%", "tickvals": [0, 25, 50, 75, 100]},
                "bar": {"color": ORANGE, "thickness": 1},
                "bgcolor": FAINT,
                "borderwidth": 0,
                "threshold": {
                    "value": population * 100,
                    "thickness": 1,
                    "line": {"color": BLUE, "width": 4},
                },
            },
        )
    )
    figure.add_annotation(
        text=f"<b>{percent(risk).replace('<', '&lt;')}</b>",
        x=0.5,
        y=0,
        yanchor="bottom",
        showarrow=False,
        font={"size": 36},
    )
    return finish(figure, 150, margin={"l": 34, "r": 44, "t": 24, "b": 10})


def icon_array(risk: float) -> str:
    """HTML for a hundred figures, of which the affected are filled. The stylesheet draws them."""
    affected = min(round(risk * 100), 99) if risk >= 0.0095 else 0
    people = '<i class="affected"></i>' * affected + "<i></i>" * (100 - affected)
    return f'<div class="icon-array" role="img" aria-label="{of_hundred(risk)}">{people}</div>'
