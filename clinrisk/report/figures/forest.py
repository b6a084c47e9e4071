"""A forest plot of each site's results."""

import plotly.graph_objects as go

from clinrisk.evaluation.metrics import METRIC_TITLES
from clinrisk.report.figures.performance import GUIDE
from clinrisk.report.figures.style import BLUE, ORANGE, finish, labelled_axis
from clinrisk.spec.card import Evaluation

# Each panel's measure, with its ideal value if it has one.
PANELS = {"auroc": None, "calibration_intercept": 0, "calibration_slope": 1, "mae": None, "bias": 0}


def forest_plot(results: dict[str, Evaluation], summaries: int) -> go.Figure:
    """The last `summaries` of the results stand out."""
    figure, layout = go.Figure(), {}
    panels = [name for name in PANELS if any(name in own.metrics for own in results.values())]
    colours = [BLUE] * (len(results) - summaries) + [ORANGE] * summaries
    for number, name in enumerate(panels, start=1):
        places = [place for place, own in enumerate(results.values()) if name in own.metrics]
        found = [own.metrics[name] for own in results.values() if name in own.metrics]
        axis = f"x{number}" if number > 1 else "x"
        if (ideal := PANELS[name]) is not None:
            ends = [-0.5, len(results) - 0.5]
            figure.add_scatter(x=[ideal] * 2, y=ends, mode="lines", line=GUIDE, xaxis=axis)
        bars = {
            "array": [each.high - each.value for each in found],
            "arrayminus": [each.value - each.low for each in found],
            "color": BLUE,
            "width": 0,
        }
        marker = {"color": [colours[place] for place in places], "size": 9}
        values = [each.value for each in found]
        figure.add_scatter(
            x=values, y=places, mode="markers", marker=marker, error_x=bars, xaxis=axis
        )
        domain = [(number - 0.92) / len(panels), number / len(panels)]
        layout[f"xaxis{axis[1:]}"] = {"title": METRIC_TITLES[name], "domain": domain, "anchor": "y"}
    names = labelled_axis(list(results), 32) | {"range": [len(results) - 0.5, -0.5]}
    return finish(figure, 110 + 26 * len(results), yaxis=names, **layout)
