"""The panel that shows a patient's result, and what it means."""

import streamlit as st

from clinrisk.base.errors import counted
from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.report.rendering import render
from clinrisk.report.wording import wording_of
from clinrisk.ui.auth import require_clinician
from clinrisk.ui.clinic.gauges import GAUGES
from clinrisk.ui.clinic.held import EARLIER, may_be_earlier_patient, whose_answers
from clinrisk.ui.clinic.session import Consultation, draw_horizon
from clinrisk.ui.text import plain

NOT_FOR = "Not for this patient"


@st.fragment(key="result")
def draw_result(consultation: Consultation) -> None:
    require_clinician()
    model, draft = consultation.entry.bundle, consultation.draft
    schema = consultation.at_horizon(draft.horizon).schema if draft.horizon else model.schema
    outcome = schema.outcome
    assessment = None if draft.is_blank else consultation.assess()
    answered = assessment.answered if assessment else 0
    unused, is_earlier = draft.unused(), may_be_earlier_patient(consultation)
    with st.container(border=True, key="result", gap="xsmall"):
        if is_earlier:
            st.badge(EARLIER, color="orange")
        if schema.synthetic:
            st.badge("Synthetic data: not a real risk", color="orange")
        if not model.card.development.evaluation.metrics:
            st.warning(words.UNMEASURED)
        draw_horizon(consultation)
        if assessment and assessment.exclusion:
            st.subheader(NOT_FOR, anchor=False)
            st.write(plain(assessment.exclusion))
        elif not (assessment and answered):
            st.subheader("No result yet", anchor=False)
            st.write("Answer what you know, from the top. Any question may stay unknown.")
        else:
            GAUGES[type(assessment.predictor.outcome_type)](assessment, draft)
            if open_rules := assessment.unchecked():
                st.caption(plain(open_rules))
            if model.schema.outcome.action and not outcome.action:
                st.caption("The action threshold applies only at the longest horizon.")
        st.progress(
            answered / len(schema.asked), f"{answered} of {len(schema.asked)} questions answered"
        )
        if not draft.is_blank:
            st.caption(plain(whose_answers(draft)))
        if unused:
            st.warning(plain(f"Not used: {'; '.join(unused)}."))
        unusual = assessment.unusual_answers() if assessment and not assessment.exclusion else []
        if unusual:
            more = f" And {len(unusual) - 1} more: see “Why this number”." if unusual[1:] else ""
            st.warning(plain(unusual[0] + more))
        st.caption(f"{plain(wording_of(schema).meaning())} " + _bold(outcome.not_for))
        if outcome.next_step:
            st.caption(f"**Next step:** {plain(outcome.next_step)}")
        st.caption(words.DISCLAIMER)
    cautions = {
        EARLIER: is_earlier,
        "Synthetic data": schema.synthetic,
        "Unmeasured model": not model.card.development.evaluation.metrics,
        "Example": draft.example,
        f"{counted(len(unused), 'value')} not used": unused,
        "Unusual answers": unusual,
    }
    _draw_compact(assessment, [caution for caution, applies in cautions.items() if applies])


def _draw_compact(assessment: Assessment | None, cautions: list[str]) -> None:
    """A bar that `styles.css` shows on a phone only, where the panel is far below the form."""
    number, details = "No result yet", []
    if assessment and assessment.exclusion:
        number, details = "No result", [assessment.exclusion]
    elif assessment and assessment.answered:
        predictor, level = assessment.predictor, assessment.scale.level
        number = level(assessment.result.headline.item())
        if assessment.baseline_risk:
            reference = f"Your baseline: {words.given_percent(assessment.baseline_risk)}"
        elif predictor.schema.outcome.case_control:
            reference = "The odds of an average person"
        else:
            reference = f"Whole population: {level(predictor.card.outcome_mean)}"
        if predictor.is_forecast:
            reference = f"{predictor.schema.outcome.period.capitalize()} · {reference}"
        if decision := assessment.decision():
            reference = decision[0].rstrip(".")
        details = [reference, f"{assessment.answered} of {len(predictor.schema.asked)} answered"]
    st.html(render("compact_result.html", number=number, details=details, cautions=cautions))


def _bold(text: str) -> str:
    return f"**{plain(text)}**" if text else ""
