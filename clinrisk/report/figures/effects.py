"""What one answer does to the result."""

import plotly.graph_objects as go

from clinrisk.assessment.words import ResultFormat
from clinrisk.explain.effects import Effect
from clinrisk.report.figures.style import BLUE, GREY, LEGEND, finish, labelled_axis, literal


def effect_plot(effect: Effect, scale: ResultFormat, by_when: str) -> go.Figure:
    item, figure = effect.item, go.Figure()
    lines = [
        ("Other answers typical", effect.adjusted, BLUE, "solid"),
        ("This answer alone", effect.alone, GREY, "dash"),
    ]
    result = {
        "title": literal(scale.axis_title + by_when),
        "rangemode": "tozero" if scale.factor > 1 else "normal",
    }
    if item.categories:
        for name, results, colour, _ in lines:
            marker = {
                "color": colour,
                "size": 10,
                "symbol": "circle" if colour == BLUE else "diamond",
            }
            figure.add_scatter(
                x=results * scale.factor, y=effect.values, mode="markers", marker=marker, name=name
            )
        levels = labelled_axis(item.categories) | {"range": [len(item.categories) - 0.5, -0.5]}
        return finish(figure, 150 + 26 * len(item.categories), xaxis=result, yaxis=levels, **LEGEND)
    for name, results, colour, dash in lines:
        line = {"color": colour, "dash": dash}
        figure.add_scatter(
            x=effect.values, y=results * scale.factor, mode="lines", line=line, name=name
        )
    unit = getattr(item.question, "unit", "")
    title = literal(f"{item.label} ({unit})" if unit else item.label)
    return finish(figure, 300, xaxis_title=title, yaxis=result, **LEGEND)
