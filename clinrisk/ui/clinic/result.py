"""The panel that shows a patient's result, and what it means."""

import streamlit as st

from clinrisk.assessment import sentences
from clinrisk.assessment.cautions import Cautions
from clinrisk.assessment.patient_result import without_result
from clinrisk.assessment.sentences import Sentence
from clinrisk.report.rendering import render
from clinrisk.ui.auth import require_clinician
from clinrisk.ui.clinic.gauges import GAUGES, marked_up
from clinrisk.ui.clinic.held import EARLIER, may_be_earlier_patient, whose_answers
from clinrisk.ui.clinic.session import Consultation, draw_horizon
from clinrisk.ui.text import plain


@st.fragment(key="result")
def draw_result(consultation: Consultation) -> None:
    require_clinician()
    bundle, draft = consultation.entry.bundle, consultation.draft
    # A blank form at the model's own horizon is drawn without loading the model.
    patient = None if draft.is_blank and not draft.horizon else consultation.assess()
    cautions = patient.assessment.cautions if patient else Cautions.of(bundle.schema, bundle.card)
    said = patient.sentences if patient else without_result(bundle.schema)
    answered, unusual = (patient.answered, patient.unusual_answers) if patient else (0, [])
    unused, is_earlier = draft.unused(), may_be_earlier_patient(consultation)
    with st.container(border=True, key="result", gap="xsmall"):
        if is_earlier:
            st.badge(EARLIER, color="orange")
        for warning in cautions.warnings.values():
            st.warning(warning)
        draw_horizon(consultation)
        if patient and patient.has_result:
            GAUGES[type(patient.model.outcome_type)](patient, draft)
        else:
            st.subheader(said["title"].rstrip("."), anchor=False)
            st.write(plain(said["reason"]))
        if "unchecked" in said:
            st.caption(plain(said["unchecked"]))
        st.progress(answered / len(bundle.schema.asked), said["answered"])
        if not draft.is_blank:
            st.caption(plain(whose_answers(draft)))
        if unused:
            st.warning(plain(sentences.NOT_USED(answers="; ".join(unused))))
        if unusual:
            more = f" And {len(unusual) - 1} more: see “Why this number”." if unusual[1:] else ""
            st.warning(plain(unusual[0] + more))
        for line in cautions.guidance:
            st.caption(marked_up(line))
    labels = {
        EARLIER: is_earlier,
        **dict.fromkeys(cautions.warnings, True),
        "Example": draft.example,
        sentences.NOT_USED_LABEL(count=len(unused)): unused,
        sentences.UNUSUAL_LABEL: unusual,
    }
    _draw_bar(said, [label for label, applies in labels.items() if applies])


def _draw_bar(said: dict[str, Sentence], labels: list[str]) -> None:
    """A bar that `styles.css` shows on a phone only, where the panel is far below the form."""
    roles = ("period", "side" if "side" in said else "brief", "answered")
    details = [said[role].rstrip(".") for role in roles if role in said]
    number = said.get("number") or said["title"].rstrip(".")
    st.html(render("compact_result.html", number=number, details=details, cautions=labels))
