"""The card as one HTML file that needs nothing else."""

from html import escape

import pandas as pd
from plotly.offline import get_plotlyjs

from clinrisk.base.files import ASSETS
from clinrisk.models.predictor import Predictor
from clinrisk.report.blocks import Block, Figures, Finding, Heading
from clinrisk.report.card import description, results
from clinrisk.report.card.privacy import privacy
from clinrisk.spec.schema import SYNTHETIC


def has_threshold(predictor: Predictor) -> bool:
    return predictor.layout.is_binary and len(predictor.card.bands) > 1


def card_page(predictor: Predictor, name: str) -> str:
    card, schema = predictor.card, predictor.schema
    blocks = [
        *description.purpose(predictor),
        *description.data(predictor),
        *results.headline(card, schema),
        *results.calibration(card, schema),
    ]
    if has_threshold(predictor):
        blocks += [Heading("At a threshold", "15, 23a"), *results.at_threshold(card)]
    blocks += [*results.subgroups(card), *privacy(predictor), *description.method(predictor)]
    title = escape(f"Model card: {schema.title or name}")
    styles = "".join((ASSETS / f).read_text(encoding="utf-8") for f in ("report.css", "card.css"))
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title><style>{styles}</style>
<script>{get_plotlyjs()}</script>
<h1>{title}</h1><p>{escape(name)}. {escape(schema.summary)}</p>
{f'<p class="banner">{SYNTHETIC}</p>' if schema.synthetic else ""}
{"".join(map(_html, blocks))}
</html>"""


def table_html(table: pd.DataFrame) -> str:
    head = "".join(f'<th scope="col">{escape(str(name))}</th>' for name in table.columns)
    rows = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in table.to_numpy())
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="card-table"><table><thead><tr>{head}</tr></thead>{body}</table></div>'


def _html(block: Block) -> str:
    match block:
        case Heading(text, tripod):
            items = f" <small>TRIPOD+AI {tripod}</small>" if tripod else ""
            return f"<h2>{escape(text)}{items}</h2>"
        case Finding(text):
            return f"<p><b>{escape(text)}</b></p>"
        case Figures(titled):
            parts = (
                f"<figure><figcaption>{escape(title)}</figcaption>"
                + figure.update_layout(template="plotly_white").to_html(
                    full_html=False, include_plotlyjs=False, config={"displayModeBar": False}
                )
                + "</figure>"
                for title, figure in titled.items()
            )
            return f'<div class="figures">{"".join(parts)}</div>'
        case list():
            return f"<ul>{''.join(f'<li>{escape(point)}</li>' for point in block)}</ul>"
        case str():
            return f"<p>{escape(block)}</p>"
    return table_html(block)
