"""A study's results as a figure."""

import plotly.graph_objects as go

from clinrisk.figures.style import BLUE, ORANGE, finish, labelled_axis, literal
from clinrisk.studies.study import Study

METRIC_TITLES = {
    "auroc": "AUROC (higher is better)",
    "mae": "Mean absolute error (lower is better)",
}


def study_figure(study: Study) -> go.Figure:
    table = study.table()
    names = [", ".join(map(str, row)) for row in table[list(study.labels)].to_numpy()]
    values = table[study.metric]
    figure = go.Figure(
        go.Scatter(
            x=values,
            mode="markers",
            marker={"size": 9, "color": [BLUE if gap else ORANGE for gap in table["behind_best"]]},
            error_x={
                "array": table["high"] - values,
                "arrayminus": values - table["low"],
                "color": BLUE,
            },
            y=list(range(len(names))),
            hovertext=[literal(name) for name in names],
            hovertemplate="%{hovertext}: %{x:.4f}<extra></extra>",
        )
    )
    return finish(
        figure,
        90 + 24 * len(names),
        yaxis=labelled_axis(names, 56) | {"autorange": "reversed"},
        xaxis_title=f"{METRIC_TITLES[study.metric]}, with its 95% interval",
    )
