"""Model card: what a model is for, and the evidence for it."""

import streamlit as st

from clinrisk.evaluation.thresholds import at_band_edges, default_edge
from clinrisk.report.card import description, results
from clinrisk.report.card.page import card_page, has_threshold
from clinrisk.report.card.privacy import privacy
from clinrisk.ui.admin.validation import draw_validation
from clinrisk.ui.auth import current_account, require_clinician
from clinrisk.ui.blocks import draw_blocks
from clinrisk.ui.clinic.session import pick_model, predictor_for
from clinrisk.ui.widgets import draw_synthetic_banner, problems_in_place

require_clinician()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Model card", anchor=False)
    entry = pick_model(keep_in_progress=False)
    predictor = predictor_for(entry)
    st.download_button(
        "Download the report",
        lambda: card_page(predictor, str(entry)),
        f"{entry.name}-card.html",
        on_click="ignore",
    )
card, schema, account = predictor.card, predictor.schema, current_account()
st.caption(str(entry))
draw_synthetic_banner(schema)


def draw_threshold() -> None:
    edges = at_band_edges(card.bands)
    chosen = 1
    if len(edges) > 2:
        chosen = st.select_slider(
            "Flag patients whose result is at least",
            range(1, len(edges)),
            default_edge(edges, card.outcome_mean),
            format_func=lambda edge: results.threshold_label(
                card, schema, edges["threshold"][edge]
            ),
            key=f"threshold-{entry}",
        )
    draw_blocks(results.at_threshold(card, schema, chosen))


views = {
    "Purpose": lambda: draw_blocks(description.purpose(predictor)),
    "Performance": lambda: draw_blocks(
        [*results.headline(card, schema), *results.calibration(card, schema)]
    ),
    **({"Threshold": draw_threshold} if has_threshold(predictor) else {}),
    "Subgroups": lambda: draw_blocks(results.subgroups(card)),
    "Data": lambda: draw_blocks(description.data(predictor)),
    "Privacy": lambda: draw_blocks(privacy(predictor)),
    "Settings": lambda: draw_blocks(description.method(predictor)),
}
if account and account.is_admin:
    views["Validate on a file"] = lambda: draw_validation(entry, predictor)
for tab, draw in zip(st.tabs(list(views)), views.values(), strict=True):
    with tab, problems_in_place():
        draw()
