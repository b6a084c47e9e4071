"""A study's results as a figure."""

from itertools import cycle

import pandas as pd
import plotly.graph_objects as go

from clinrisk.evaluation.metrics import METRIC_TITLES
from clinrisk.report.figures.style import BLUE, GREY, LEGEND, ORANGE, finish, labelled_axis, literal
from clinrisk.studies.stability import Stability
from clinrisk.studies.study import Study, label_words

AXIS_TITLES = {"auroc": "AUROC (higher is better)", "mae": "Mean absolute error (lower is better)"}
COLOURS = (BLUE, ORANGE, GREY)
MOST_PATIENTS_DRAWN = 1_500
SYMBOLS = {"original": "circle", "anonymized": "square-open", "then minimized": "diamond-open"}


def study_figure(study: Study) -> go.Figure:
    if study.study == "epsilon":
        return _epsilon_curve(study)
    if "attack_auroc" in study.results[0]:
        return _privacy_against_performance(study)
    return _forest_plot(study)


def _epsilon_curve(study: Study) -> go.Figure:
    figure = go.Figure()
    for (model, rows), colour in zip(study.table().groupby("model", sort=False), cycle(COLOURS)):
        noised = rows[rows["epsilon"] != "no noise"]
        figure.add_scatter(
            x=noised["epsilon"],
            y=noised[study.metric],
            name=label_words("model", model),
            line_color=colour,
        )
        for level in rows.drop(noised.index)[study.metric]:
            figure.add_hline(level, line={"color": colour, "dash": "dot", "width": 1})
    axis = {"type": "log", "title": "Epsilon of each number. Dotted: with no noise"}
    return finish(figure, 340, xaxis=axis, yaxis_title=AXIS_TITLES[study.metric], **LEGEND)


def _privacy_against_performance(study: Study) -> go.Figure:
    figure = go.Figure()
    for (model, rows), colour in zip(study.table().groupby("model", sort=False), cycle(COLOURS)):
        for step, at_step in rows.groupby("step", sort=False):
            figure.add_scatter(
                x=at_step["attack_auroc"],
                y=at_step[study.metric],
                text=at_step["quasi_identifiers"].replace("none", ""),
                name=f"{label_words('model', model)}, {step}",
                mode="markers+text",
                textposition="bottom center" if step == "then minimized" else "top center",
                marker={"color": colour, "symbol": SYMBOLS[step], "size": 10},
            )
    figure.add_vline(0.5, line={"color": GREY, "dash": "dot", "width": 1})
    attack = "Membership attack's AUROC (0.5 is guessing), by quasi-identifiers"
    return finish(figure, 460, xaxis_title=attack, yaxis_title=AXIS_TITLES[study.metric], **LEGEND)


def _forest_plot(study: Study) -> go.Figure:
    table = study.table()
    names = [", ".join(label_words(n, row[n]) for n in study.labels) for row in study.results]
    values = table[study.metric]
    figure = go.Figure().add_scatter(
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
    return finish(
        figure,
        90 + 24 * len(names),
        yaxis=labelled_axis(names, 56) | {"autorange": "reversed"},
        xaxis_title=f"{METRIC_TITLES[study.metric]}, with its 95% interval. The best is in orange",
    )


def instability_figure(study: Stability, patients: pd.DataFrame | None) -> go.Figure:
    """The ends of the 95% ranges against the original model's results."""
    ends = {"high": ("Upper end", ORANGE), "low": ("Lower end", BLUE)}
    figure = _against_original(study, patients, ends)
    span = (study.table() if patients is None else patients)[study.result].agg(["min", "max"])
    figure.add_scatter(x=span, y=span, mode="lines", name="No change", line_color=GREY)
    return figure.update_yaxes(title="Refitted models", tickformat=figure.layout.xaxis.tickformat)


def changed_side_figure(study: Stability, patients: pd.DataFrame | None) -> go.Figure:
    figure = _against_original(study, patients, {"changed_side": ("Groups' means", BLUE)})
    return figure.update_yaxes(title="Share of refits", tickformat=".0%", rangemode="tozero")


def _against_original(
    study: Stability, patients: pd.DataFrame | None, series: dict[str, tuple[str, str]]
) -> go.Figure:
    """For each column, a dot for each patient and a line through the groups' means."""
    figure, groups = go.Figure(), study.table()
    if patients is not None:
        patients = patients.sample(min(len(patients), MOST_PATIENTS_DRAWN), random_state=0)
    for column, (name, colour) in series.items():
        if patients is not None:
            figure.add_scatter(
                x=patients[study.result],
                y=patients[column],
                mode="markers",
                marker={"color": colour, "size": 4, "opacity": 0.35},
                showlegend=False,
                hoverinfo="skip",
            )
        figure.add_scatter(x=groups[study.result], y=groups[column], name=name, line_color=colour)
    figure.add_vline(study.threshold, line={"color": GREY, "dash": "dot", "width": 1})
    axis = {"title": "Original model. Dotted: the threshold"}
    return finish(figure, 380, xaxis=axis | {"tickformat": ".1~%" * study.is_risk}, **LEGEND)
