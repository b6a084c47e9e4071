"""The tab of Assess that suggests the next questions, and takes their answers in place."""

import numpy as np
import streamlit as st

from clinrisk.assessment.patient_result import ADVICE_ROLES, PatientResult
from clinrisk.data.layout import Item
from clinrisk.explain.ask_next import NextQuestions, is_askable
from clinrisk.outcomes.results import Risk
from clinrisk.ui.clinic.draft import Draft
from clinrisk.ui.clinic.form import Form
from clinrisk.ui.clinic.session import change_form
from clinrisk.ui.clinic.unit_choice import draw_body_units
from clinrisk.ui.text import plain


def draw_ask_next(patient: PatientResult, draft: Draft) -> None:
    """`fields.html` finds these containers by their keys, to keep the keyboard's focus."""
    form, questions = Form(draft, place="next", answered_once=True), patient.ask_next(draft.skipped)
    notes = {item.index: _why_ask(patient, amount) for item, amount in questions.suggestions}
    # A number that was typed but is not used stays in view, with its question or its problem.
    unused = sorted(draft.unused_entries() - draft.skipped - set(notes))
    notes = dict.fromkeys(unused, "") | notes
    with st.container(key="ask-next"):
        # What comes and goes has a container of its own, so that no field below is drawn anew.
        with st.container():
            if status := _status(patient, questions, draft):
                st.info(plain(status))
            if questions.suggestions:
                st.caption(plain(_lead(patient, questions)))
            if notes and form.convertible:
                draw_body_units(draft.units, "units-next")
        with st.container(key="suggestions"):
            for index, note in notes.items():
                _draw_suggestion(form, draft.layout.items[index], note)
        _draw_skipped(draft)
        if not all(map(is_askable, draft.layout.asked)):
            st.caption("Markers of care received, such as scans and vaccines, are not suggested.")


def _status(patient: PatientResult, questions: NextQuestions, draft: Draft) -> str:
    """Whether the clinician can stop, and if no question is left to suggest, what is still open."""
    can_stop = questions.can_stop and not draft.in_doubt()
    if not questions.suggestions:
        lead = (
            "You have skipped all that is left."
            if _skipped(draft)
            else "Nothing is left to suggest."
        )
        still_open = patient.text("title", *ADVICE_ROLES, "range", "unchecked")
        return f"{lead} {'You can stop here.' if can_stop else still_open}"
    if can_stop:
        aim = "change the advice" if patient.assessment.action else "matter"
        return f"The remaining questions are unlikely to {aim}. You can stop here."
    advice = patient.assessment.advice[patient.position]
    # No further answer would settle this advice.
    is_withheld = advice and advice.doubted_answers and not advice.is_above
    return patient.text(*ADVICE_ROLES) if is_withheld else ""


def _lead(patient: PatientResult, questions: NextQuestions) -> str:
    aim = f"move this patient's result{patient.assessment.wording.by_when}"
    if patient.assessment.action:
        aim = "carry this patient well across the threshold"
    if questions.suggestions[0][1] is None:
        return f"First, whether the model applies. Then the open questions most likely to {aim}."
    return f"The open questions most likely to {aim}. Answer any of them."


def _why_ask(patient: PatientResult, amount: float | None) -> str:
    if amount is None:
        return "This answer decides whether the model is for this patient."
    if patient.assessment.action:
        chance = f"About {amount:.0%}" if amount >= 0.005 else "Under 1%"
        return f"{chance} chance that this answer alone changes the advice."
    is_risk = isinstance(patient.assessment.result, Risk)
    return f"Typically moves the risk by {amount * 100:.1f} points." if is_risk else ""


def _draw_suggestion(form: Form, item: Item, note: str) -> None:
    draft = form.draft
    with st.container(border=True, gap="xsmall", key=f"suggestion-{item.index}"):
        with st.container(gap="xsmall"):
            form.single_item(item)
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.caption(note, width="stretch", wrap=True)
            st.button(
                "Skip",
                key=f"skip-{draft.key}-{item.index}",
                on_click=change_form,
                args=(draft.skipped.add, item.index),
            )


def _skipped(draft: Draft) -> list[Item]:
    """A skipped item may have been answered since, on the Questions tab."""
    used = draft.read().values[0]
    return [draft.layout.items[i] for i in sorted(draft.skipped) if np.isnan(used[i])]


def _draw_skipped(draft: Draft) -> None:
    if not (items := _skipped(draft)):
        return
    st.caption("Skipped, and so still unknown:")
    with st.container(horizontal=True, gap="xsmall"):
        for item in items:
            st.button(
                plain(f"Ask again: {item.label}"),
                key=f"unskip-{draft.key}-{item.index}",
                on_click=change_form,
                args=(draft.skipped.discard, item.index),
            )
