"""The panel that shows a patient's result, and what it means."""

import streamlit as st

from clinrisk.base.errors import counted
from clinrisk.report import words
from clinrisk.report.wording import wording_of
from clinrisk.ui.auth import require_clinician
from clinrisk.ui.clinic.form import as_typed
from clinrisk.ui.clinic.gauges import GAUGES
from clinrisk.ui.clinic.session import Consultation
from clinrisk.ui.text import plain


@st.fragment(key="result")
def draw_result(consultation: Consultation) -> None:
    require_clinician()
    model, draft, answers = consultation.entry.bundle, consultation.draft, consultation.draft.read()
    schema, outcome = model.schema, model.schema.outcome
    assessment = None if draft.is_blank else consultation.assess()
    answered = assessment.answered if assessment else 0
    with st.container(border=True, key="result", gap="xsmall"):
        if schema.synthetic:
            st.badge("Synthetic data: not a real risk", color="orange")
        if not model.card.evaluation.metrics:
            st.warning(words.UNMEASURED)
        if not (assessment and answered):
            st.subheader("No result yet", anchor=False)
            st.write("Answer what you know, from the top. Any question may stay unknown.")
        else:
            GAUGES[type(assessment.predictor.outcome_type)](assessment, draft)
        st.progress(
            answered / len(schema.asked), f"{answered} of {len(schema.asked)} questions answered"
        )
        if answers.problems:
            st.warning(f"Not used: {counted(len(answers.problems), 'implausible value')}.")
        if assessment and (unusual := assessment.unusual_answers(as_typed)):
            more = f" And {len(unusual) - 1} more: see “Why this number”." if unusual[1:] else ""
            st.warning(plain(unusual[0] + more))
        st.caption(f"{plain(wording_of(schema).meaning())} " + _bold(outcome.not_for))
        if outcome.next_step:
            st.caption(f"**Next step:** {plain(outcome.next_step)}")
        st.caption(words.DISCLAIMER)


def _bold(text: str) -> str:
    return f"**{plain(text)}**" if text else ""
