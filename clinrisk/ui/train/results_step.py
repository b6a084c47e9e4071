"""Step 7: the held-out results, and publishing."""

import streamlit as st

from clinrisk import catalog
from clinrisk.bundle import SUFFIX, Bundle
from clinrisk.card import Comparison
from clinrisk.kinds import KEEPS_ROWS
from clinrisk.report import results
from clinrisk.report.blocks import comparison_blocks
from clinrisk.ui.blocks import draw_blocks
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import draw_synthetic_banner, draw_warnings, problems_in_place
from clinrisk.workspace import models, queue


def draw(job: queue.Job, admin: str) -> None:
    content, name = queue.job_model(job.id), job.request["name"]
    bundle = Bundle.from_bytes(content, "The trained model")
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
            st.info(f"**No fair comparison exists.** {plain(replaced['refusal'])}")
    if card.warnings:
        st.subheader("Warnings on the card", anchor=False)
        draw_warnings(card.warnings)

    if bundle.settings.keeps_rows:
        st.warning(KEEPS_ROWS)
    current = catalog.current().get(name)
    own = [row["version"] for row in models.list_versions() if row["job"] == job.id]
    published = current is not None and current.version in own
    if published:
        st.info(f"Published as {current}. Clinicians can choose it on Assess now.")
    elif current:
        st.caption(f"Publishing replaces {current}. You can roll back on the Models page.")
    with st.container(horizontal=True):
        if published and st.button("Open it on Assess", type="primary"):
            st.session_state["chosen_model"] = name
            st.switch_page("pages/clinic/assess.py")
        if not published and st.button(f"Publish as {name}", type="primary"):
            with problems_in_place():
                models.add_version(name, content, admin, job=job.id, publish=True)
                st.rerun()
        st.download_button("Download the model file", content, name + SUFFIX, on_click="ignore")
