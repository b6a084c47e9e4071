"""The steps from a file to a checked schema, which every page that trains begins with."""

from collections.abc import Callable

import streamlit as st

from clinrisk.ui.admin.train import checks_step, data_step, outcome_step, questions_step
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.messages import for_app
from clinrisk.ui.widgets import draw_steps, problems_in_place

# A step draws itself, and returns what must still be done before going on.
Step = Callable[[Setup], str | None]
FIRST_STEPS: dict[str, Step] = {
    "Data": data_step.draw,
    "Outcome": outcome_step.draw,
    "Questions": questions_step.draw,
    "Checks": checks_step.draw,
}


def current_setup() -> Setup:
    """Shared between pages, so that a file is uploaded and described only once."""
    return st.session_state.setdefault("setup", Setup())


def draw_wizard(
    names: list[str], last_step: Step, action: str, submit: Callable[[Setup, str], int], admin: str
) -> None:
    """`names` follow the first steps' names. `submit` queues the job and returns its number."""
    setup, steps = current_setup(), [*FIRST_STEPS.values(), last_step]
    draw_steps([*FIRST_STEPS, *names], setup.step)
    message = st.container()
    unfinished: str | None = "Mend the problem above to go on."
    with problems_in_place():
        unfinished = steps[setup.step](setup)
    if setup.problem:
        message.error(for_app(setup.problem))
        setup.problem = ""

    last = setup.step == len(steps) - 1
    with st.container(horizontal=True, vertical_alignment="center", key="step-buttons"):
        if setup.step and st.button("Back"):
            setup.step -= 1
            st.rerun()
        if st.button(action if last else "Next", type="primary", disabled=bool(unfinished)):
            if last and not unfinished:
                st.query_params["job"] = str(submit(setup, admin))
            elif not unfinished:
                setup.step += 1
            st.rerun()
        if unfinished:
            st.caption(unfinished)
