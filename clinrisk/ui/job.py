"""A background job's live progress."""

import streamlit as st

from clinrisk.figures.training import loss_curves
from clinrisk.jobs.supervisor import keep_running
from clinrisk.ui.auth import require_admin
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import show_figure
from clinrisk.workspace import queue


def time_left(seconds: float | None) -> str:
    """
    >>> time_left(22), time_left(400)
    ('about 25 s left', 'about 7 min left')
    """
    if seconds is None:
        return "estimating the time left"
    return (
        f"about {seconds // 5 * 5 + 5:.0f} s left"
        if seconds < 90
        else f"about {seconds / 60:.0f} min left"
    )


def draw_job_state(job: queue.Job) -> None:
    if job.is_active:
        _draw_live(job.id)
    elif job.state == "failed":
        st.error(f"**The job failed.** {plain(job.error)}")
    elif job.state == "cancelled":
        st.info("The job was cancelled.")


@st.fragment(run_every=1)
def _draw_live(job_id: int) -> None:
    admin = require_admin()
    keep_running()
    job = queue.get_job(job_id)
    if not job or not job.is_active:
        st.rerun()
    progress = job.progress
    if job.state == "queued":
        ahead = sum(other.id < job.id for other in queue.active_jobs())
        text = f"Queued behind {ahead} other{'s' * (ahead > 1)}" if ahead else "Starting"
    elif progress:
        text = f"{progress['stage'].capitalize()} · {time_left(progress['seconds_left'])}"
    else:
        text = "Reading and checking the data"
    st.progress(min(1.0, progress.get("done", 0.0)), text)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Cancel"):
            queue.cancel_job(job.id, admin)
            st.rerun()
        st.caption("You can leave this page or close the tab. The job goes on.")
    if progress.get("notice"):
        st.warning(progress["notice"])
    if progress.get("curve"):
        show_figure(loss_curves(progress["curve"]), "losses", "Loss by epoch")
