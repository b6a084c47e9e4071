"""Publishing the model that a job made."""

import streamlit as st

from clinrisk.models.bundle import SUFFIX, Bundle
from clinrisk.spec.kinds import KEEPS_ROWS
from clinrisk.ui.widgets import problems_in_place
from clinrisk.workspace import catalog, models, queue


def draw_publishing(job: queue.Job, bundle: Bundle, admin: str) -> None:
    content, name = queue.job_model(job.id), job.request["name"]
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
