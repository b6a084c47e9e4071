"""Step 7: the held-out results, and publishing."""

import streamlit as st

from clinrisk.models.bundle import Bundle
from clinrisk.report.blocks import comparison_blocks
from clinrisk.report.card import results
from clinrisk.spec.card import Comparison
from clinrisk.ui.admin.publish import draw_publishing
from clinrisk.ui.blocks import draw_blocks
from clinrisk.ui.messages import for_app
from clinrisk.ui.widgets import draw_synthetic_banner, draw_warnings
from clinrisk.workspace import queue


def draw(job: queue.Job, admin: str) -> None:
    bundle = Bundle.from_bytes(queue.job_model(job.id), "The trained model")
    card = bundle.card
    draw_synthetic_banner(bundle.schema)
    draw_blocks(results.headline(card, bundle.schema))
    st.caption(f"Trained on: {card.device}.")
    if replaced := job.result.get("replaced"):
        st.subheader(f"Beside {replaced['model']}", anchor=False)
        if "comparison" in replaced:
            comparison = Comparison.model_validate(replaced["comparison"])
            draw_blocks(comparison_blocks(comparison, "the earlier model"))
        else:
            st.info(f"**No fair comparison exists.** {for_app(replaced['refusal'])}")
    if card.warnings:
        st.subheader("Warnings on the card", anchor=False)
        draw_warnings(card.warnings)

    draw_publishing(job, bundle, admin)
