"""Says whose answers are on screen, since each model's form holds its own."""

from datetime import datetime, timedelta, timezone

import streamlit as st

from clinrisk.base.errors import counted
from clinrisk.ui.clinic.draft import Draft
from clinrisk.ui.clinic.session import Consultation, change_form, other_consultations
from clinrisk.ui.text import plain

EARLIER = "Earlier answers: check the patient"


def _clock(timestamp: float) -> str:
    """The time of day where the browser is."""
    minutes_behind = st.context.timezone_offset
    zone = None if minutes_behind is None else timezone(timedelta(minutes=-minutes_behind))
    return datetime.fromtimestamp(timestamp, zone).strftime("%H:%M")


def whose_answers(draft: Draft) -> str:
    return draft.example_note or f"This form was started at {_clock(draft.started_at)}."


def _listed(consultations: list[Consultation]) -> str:
    def describe(draft: Draft) -> str:
        answered = int(draft.layout.questions_answered(draft.values[None])[0])
        source = "an example" if draft.example else _clock(draft.started_at)
        return f"{counted(answered, 'answer')}, from {source}"

    return "; ".join(f"“{each.entry.title}” ({describe(each.draft)})" for each in consultations)


def may_be_earlier_patient(consultation: Consultation) -> bool:
    """Whether another form was filled in since this one was started or last confirmed."""
    draft, others = consultation.draft, other_consultations(consultation)
    return not draft.is_blank and any(each.draft.edited_at > draft.confirmed_at for each in others)


def draw_held_answers(consultation: Consultation) -> None:
    """No answer on this form changes what is drawn here, so the questions below never jump."""
    draft, others = consultation.draft, other_consultations(consultation)
    if may_be_earlier_patient(consultation):
        st.warning(
            "**These are earlier answers, and may be another patient's.** "
            + plain(f"{whose_answers(draft)} Since then you have filled in {_listed(others)}.")
        )
        with st.container(horizontal=True):
            st.button("Keep these answers", on_click=change_form, args=(draft.confirm,))
            st.button("Clear this form", on_click=change_form, args=(draft.clear,))
    elif others:
        st.caption(
            plain(f"Answers are also held for {_listed(others)}. They are not used here.")
            + " **New patient** clears every form."
        )
