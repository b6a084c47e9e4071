"""Step 4: a look at the data, and its warnings."""

import numpy as np
import streamlit as st

from clinrisk.assessment.wording import wording_of
from clinrisk.base.errors import counted
from clinrisk.data.layout import Layout
from clinrisk.report.figures.training import distribution, missingness
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.blocks import show_savable
from clinrisk.ui.messages import WIZARD_CONTROLS, for_app
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import draw_warnings


def draw(setup: Setup) -> str | None:
    with st.spinner("Checking the data…"):
        inspection = setup.inspection()
    cohort, layout = inspection.cohort, Layout(inspection.schema)
    outcome = cohort.outcome
    summary, groups = wording_of(inspection.schema).groups(inspection.cohort.rows)
    used = f"{len(outcome):,} of {counted(inspection.rows, 'row')}"
    st.write(f"**{used}** will be used, and {plain(summary)}.")
    for obstacle in inspection.obstacles:
        st.error(for_app(obstacle, WIZARD_CONTROLS))
    draw_warnings(inspection.warnings, controls=WIZARD_CONTROLS)
    if inspection.warnings and not inspection.obstacles:
        st.caption("Go back to act on a warning. If you go on, it is recorded on the model's card.")
    elif not inspection.obstacles:
        st.info("The checks found no leakage, repeated patients, missing codes or lack of events.")

    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.subheader("Answers by outcome", anchor=False)
        labels = [item.label for item in layout.items]
        index = st.selectbox("Question", range(len(labels)), format_func=labels.__getitem__)
        figure = distribution(layout.items[index], cohort.answers[:, index], groups)
        show_savable(figure, "distribution", "Answers by outcome")
    with right:
        st.subheader("Most often blank", anchor=False)
        blank = np.isnan(cohort.answers).mean(axis=0)
        if blank.any():
            figure = missingness(labels, blank)
            show_savable(figure, "missingness", "Share of rows without an answer")
        else:
            st.write("Every question is answered in every row.")
    return "Training can't start until that is mended." if inspection.obstacles else None
