"""The model card as one self-contained HTML file."""

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from clinrisk.models.predictor import Predictor
from clinrisk.report.blocks import Figures, Finding, Heading
from clinrisk.report.card import description, results
from clinrisk.report.card.privacy import privacy
from clinrisk.report.rendering import render


def has_threshold(predictor: Predictor) -> bool:
    return predictor.outcome_type.has_classes and len(predictor.card.bands) > 1


def card_page(predictor: Predictor, name: str) -> str:
    card, schema = predictor.card, predictor.schema
    blocks = [
        *description.purpose(predictor),
        *description.data(predictor),
        *results.headline(card, schema),
        *results.calibration(card, schema),
    ]
    if has_threshold(predictor):
        blocks += [Heading("At a threshold", "15, 23a"), *results.at_threshold(card, schema)]
    blocks += [*results.subgroups(card), *privacy(predictor), *description.method(predictor)]
    return render(
        "card.html",
        title=f"Model card: {schema.title or name}",
        name=name,
        summary=schema.summary,
        synthetic=schema.synthetic,
        blocks=blocks,
        plotly_js=get_plotlyjs(),
        figure_html=_figure_html,
        **{kind.__name__: kind for kind in (Heading, Finding, Figures, pd.DataFrame)},
    )


def table_html(table: pd.DataFrame) -> str:
    return render("table.html", table=table)


def _figure_html(figure: go.Figure) -> str:
    return figure.update_layout(template="plotly_white").to_html(
        full_html=False, include_plotlyjs=False, config={"displayModeBar": False}
    )
