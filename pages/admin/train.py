"""Train: from an uploaded file to a published model."""

import streamlit as st

from clinrisk.ui.auth import require_admin
from clinrisk.ui.job import draw_job_state
from clinrisk.ui.text import plain
from clinrisk.ui.train import (
    checks_step,
    data_step,
    model_step,
    outcome_step,
    questions_step,
    results_step,
)
from clinrisk.ui.train.setup import Setup
from clinrisk.ui.widgets import draw_steps, problems_in_place, when
from clinrisk.workspace import queue

STEPS = ["Data", "Outcome", "Questions", "Checks", "Model", "Training", "Results"]
FORMS = [data_step, outcome_step, questions_step, checks_step, model_step]

admin = require_admin()
setup: Setup = st.session_state.setdefault("setup", Setup())

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Train a model", anchor=False)
    if runs := queue.recent_jobs("train"):
        with st.popover("Earlier runs"):
            for run in runs:
                if st.button(
                    plain(f"{when(run.created)} · {run.title} · {run.state}"), key=f"run-{run.id}"
                ):
                    st.query_params["job"] = str(run.id)

# The job is in the address, so that a reload comes back to it.
requested = st.query_params.get("job", "")
job = queue.get_job(int(requested)) if requested.isdecimal() and len(requested) < 10 else None
if job and job.kind == "train":
    draw_steps(STEPS, 6 if job.state == "done" else 5)
    st.caption(plain(f"Job {job.id}: {job.title}, started by {job.owner} at {when(job.created)}."))
    draw_job_state(job)
    if job.state == "done":
        results_step.draw(job, admin)
    if st.button("Back to the set-up", type="tertiary"):
        del st.query_params["job"]
        st.rerun()
    st.stop()

own = next((run for run in runs if run.owner == admin), None)
if own and (own.is_active or not setup.upload):
    st.page_link(
        "pages/admin/train.py",
        label=plain(f"Your last run ({own.title}) is {own.state}. Open it →"),
        query_params={"job": str(own.id)},
    )

draw_steps(STEPS, setup.step)
message = st.container()
unfinished: str | None = "Mend the problem above to go on."
with problems_in_place():
    unfinished = FORMS[setup.step].draw(setup)
if setup.problem:
    message.error(plain(setup.problem))
    setup.problem = ""

last = setup.step == len(FORMS) - 1
with st.container(horizontal=True, vertical_alignment="center", key="step-buttons"):
    if setup.step and st.button("Back"):
        setup.step -= 1
        st.rerun()
    if st.button("Start training" if last else "Next", type="primary", disabled=bool(unfinished)):
        if last and not unfinished:
            st.query_params["job"] = str(model_step.submit(setup, admin))
        elif not unfinished:
            setup.step += 1
        st.rerun()
    if unfinished:
        st.caption(unfinished)
