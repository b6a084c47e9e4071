"""The stability study's result on the Studies page."""

import io

import pandas as pd
import streamlit as st

from clinrisk.report.blocks import Figures, Finding
from clinrisk.studies.figure import changed_side_figure, instability_figure
from clinrisk.studies.stability import Stability
from clinrisk.tables.write import spreadsheet_bytes
from clinrisk.ui.blocks import draw_blocks
from clinrisk.ui.downloads import download_button
from clinrisk.workspace import queue


def draw_stability(job: queue.Job) -> None:
    study = Stability.model_validate(job.result)
    # The patients' results expire with the upload. The groups' means stay.
    file = queue.job_table(job.id)
    columns = [name for name in study.results[0] if name != "n"]
    patients = pd.read_csv(io.BytesIO(file), usecols=columns) if file else None
    st.caption(f"{study.heading}.")
    figures = {
        "Each result's 95% range over the refits": instability_figure(study, patients),
        "How often a result changes side of the threshold": changed_side_figure(study, patients),
    }
    blocks = [Finding(study.summary), Figures(figures), _readable(study), list(study.notes)]
    draw_blocks(blocks, "stability")
    download_button("Download the table", spreadsheet_bytes(study.table()), "stability.csv")
    if file:
        download_button("Download each patient's results", file, "stability-patients.csv")


def _readable(study: Stability) -> pd.DataFrame:
    table = study.table()
    shown = table.map(("{:.1%}" if study.is_risk else "{:,.5g}").format)
    return pd.DataFrame(
        {
            "Rows": table["n"].map("{:,}".format),
            "Original model": shown[study.result],
            "95% range": shown["low"] + " to " + shown["high"],
            "Mean absolute difference": shown["mean_absolute_difference"],
            "Changed side": table["changed_side"].map("{:.1%}".format),
        }
    )
