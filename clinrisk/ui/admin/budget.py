"""What a data set has spent of its privacy, shown before a run adds to it."""

import pandas as pd
import streamlit as st

from clinrisk.privacy.ledger import Patients, describe_total
from clinrisk.spec.settings import Budget
from clinrisk.ui.widgets import when
from clinrisk.workspace import queue
from clinrisk.workspace.budgets import Spending


def draw_ledger(patients: Patients, budget: Budget) -> None:
    runs, everyone = patients.earlier_runs(), len(patients.fingerprints.answers)
    entered = {run.job for run, _ in runs}
    runs += [(run, everyone) for run in _under_way(patients.file_sha256) if run.job not in entered]
    total = describe_total([run for run, _ in runs], budget)
    if not runs:
        st.caption(total)
        return
    st.warning(total)
    rows = [
        (f"{run.epsilon:g}", f"{run.delta:g}", f"{count:,}", when(run.time), run.title)
        for run, count in runs
    ]
    columns = ["Epsilon", "Delta", "Of these patients", "When", "Run"]
    st.dataframe(pd.DataFrame(rows, columns=columns), hide_index=True)


def _under_way(sha256: str) -> list[Spending]:
    """The unfinished DP-SGD jobs on this file, which enter the ledger only with a model."""
    planned = []
    for job in queue.active_jobs_on(sha256):
        if job.kind == "privacy" and (step := job.request["request"])["step"] == "dp":
            title, epsilon, delta = f"{job.title} ({job.state})", step["epsilon"], step["delta"]
            planned.append(Spending(job.created, title, epsilon, delta, job.id, sha256, ""))
    return planned
