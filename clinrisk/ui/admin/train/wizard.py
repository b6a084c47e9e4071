"""The steps from a file to a checked schema, which every page that trains begins with."""

from collections.abc import Callable

import streamlit as st

from clinrisk.report.rendering import render
from clinrisk.ui.admin.train import checks_step, data_step, outcome_step, questions_step
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.held import held_for
from clinrisk.ui.messages import WIZARD_CONTROLS, for_app
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import problems_in_place

# A step draws itself, and returns what must still be done before going on.
Step = Callable[[Setup], str | None]
FIRST_STEPS: dict[str, Step] = {
    "Data": data_step.draw,
    "Outcome": outcome_step.draw,
    "Questions": questions_step.draw,
    "Checks": checks_step.draw,
}


def current_setup() -> Setup:
    """Shared between pages, so that a file is uploaded and described only once.

    A reloaded or new tab starts from a copy of the sign-in's latest, so tabs stay independent.
    """
    latest = held_for(st.session_state["token"])
    if "setup" not in st.session_state:
        st.session_state["setup"] = latest["setup"].copy() if "setup" in latest else Setup()
    return st.session_state["setup"]


def draw_wizard(
    names: list[str], last_step: Step, action: str, submit: Callable[[Setup, str], int], admin: str
) -> None:
    """`names` follow the first steps' names. `submit` queues the job and returns its number."""
    setup, steps = current_setup(), [*FIRST_STEPS.values(), last_step]
    st.html(render("steps.html", names=[*FIRST_STEPS, *names], current=setup.step))
    if setup.step and setup.upload:
        st.caption(plain(f"File: {setup.upload.name}"))
    message = st.empty()
    unfinished: str | None = "Mend the problem above to go on."
    with problems_in_place(WIZARD_CONTROLS):
        unfinished = steps[setup.step](setup)
    if setup.upload:
        held_for(st.session_state["token"])["setup"] = setup
    if setup.problem:
        message.error(for_app(setup.problem, WIZARD_CONTROLS))
        setup.problem = ""

    last = setup.step == len(steps) - 1
    with st.container(horizontal=True, vertical_alignment="center", key="step-buttons"):
        # Each step has buttons of its own, so that a late second click finds none.
        if setup.step and st.button("Back", key=f"back-{setup.step}"):
            setup.go_to(setup.step - 1)
            st.rerun()
        label, key = action if last else "Next", f"next-{setup.step}"
        if st.button(label, key, type="primary", disabled=bool(unfinished)) and not unfinished:
            if last:
                st.query_params["job"] = str(submit(setup, admin))
            else:
                setup.go_to(setup.step + 1)
            st.rerun()
        if unfinished:
            st.caption(unfinished)
