"""The tabs of Assess that go beyond the number."""

import numpy as np
import streamlit as st

from clinrisk.explain.ask_next import is_askable
from clinrisk.explain.attention import received
from clinrisk.outcomes.results import Risk
from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.report.figures.attention import attention_heatmap
from clinrisk.report.figures.reasons import FOLLOWS_NOTE, NOT_ADVICE, largest, waterfall
from clinrisk.report.handout import Remarks, note_text, report_page
from clinrisk.report.wording import wording_of
from clinrisk.ui.clinic.draft import Draft
from clinrisk.ui.clinic.form import Form
from clinrisk.ui.clinic.heatmaps import show_heatmap
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import draw_warnings, show_figure

MOST_REASONS = 10
MOST_HEATMAP_QUESTIONS = 40
NOT_DIRECTION = "Attention shows where the network looks, not which way the risk moves."


def draw_ask_next(assessment: Assessment, form: Form) -> None:
    advice = assessment.advice
    if not advice.suggestions:
        st.info("Nothing is left to suggest.")
        return
    schema = assessment.predictor.schema
    action, is_risk = schema.outcome.action, isinstance(assessment.result, Risk)
    if advice.settled:
        aim = "change the advice" if action else "matter"
        st.info(f"The remaining questions are unlikely to {aim}. You can stop here.")
    result = plain(f"result{wording_of(schema).by_when}")
    aim = (
        "carry this patient well across the threshold"
        if action
        else f"move this patient's {result}"
    )
    st.caption(f"The open questions most likely to {aim}. Answer any of them.")
    with st.container(key="suggestions"):
        for item, amount in advice.suggestions:
            with st.container(border=True, gap="xsmall", key=f"suggestion-{item.index}"):
                form.single_item(item)
                if action:
                    chance = f"About {amount:.0%}" if amount >= 0.005 else "Under 1%"
                    st.caption(f"{chance} chance that this answer alone changes the advice.")
                elif is_risk:
                    st.caption(f"Typically moves the risk by {amount * 100:.1f} points.")
    if not all(map(is_askable, assessment.predictor.layout.asked)):
        st.caption("Markers of care received, such as scans and vaccines, are not suggested.")


def draw_why(assessment: Assessment) -> None:
    predictor, scale = assessment.predictor, assessment.scale
    with st.container(horizontal=True):
        has_groups = bool(predictor.layout.options)
        open_groups = has_groups and st.toggle("Open checkbox groups", value=True)
        everything = st.toggle("Show every answer")
    reasons = assessment.reasons(open_groups=open_groups)
    reasons = reasons if everything else largest(reasons, MOST_REASONS)
    start, by_when = wording_of(predictor.schema).reference, wording_of(predictor.schema).by_when
    description = "; ".join(f"{reason.text}: {scale.change(reason.amount)}" for reason in reasons)
    show_figure(
        waterfall(reasons, assessment.explanation.baseline, scale, start), "why", description
    )
    follows = FOLLOWS_NOTE * any(reason.follows_outcome for reason in reasons)
    st.caption(
        plain(
            f"Each bar is what knowing that answer adds{by_when and f' to the risk{by_when}'}, in "
            f"{scale.change_unit}. "
            f"{NOT_ADVICE} {follows}"
        )
    )
    st.subheader("How far to trust it", anchor=False)
    st.write(plain(assessment.track_record()))
    st.caption(
        "The model was measured only on the source of its own data. Your patients may differ."
    )
    draw_warnings(assessment.unusual_answers())


def draw_patient_attention(assessment: Assessment) -> None:
    predictor = assessment.predictor
    if not predictor.has_attention:
        st.info("This model has no attention to show.")
        return
    st.caption(f"Each row shows how one question spreads its attention. {NOT_DIRECTION}")
    if by_when := wording_of(predictor.schema).by_when:
        st.caption(plain(f"This map is behind the risk{by_when}, and the same at every horizon."))
    weights = predictor.attention(assessment.row).mean(axis=(0, 1, 2))
    labels = [question.short_text for question in predictor.schema.questions]
    order = np.sort(np.argsort(-received(weights))[:MOST_HEATMAP_QUESTIONS])
    details = words.answer_lines(predictor.layout, assessment.row, assessment.describe)
    show_heatmap(attention_heatmap(weights, labels, details, order), "heatmap", "Attention heatmap")


def draw_take_along(assessment: Assessment, model: str, draft: Draft) -> None:
    remarks = Remarks(draft.example_note, draft.unused())
    st.caption("For the notes: copy it with the button in its corner.")
    st.code(note_text(assessment, model, remarks), language=None, wrap_lines=True)
    page = report_page(assessment, model, remarks)
    st.download_button("Download the report", page, "clinrisk-report.html", on_click="ignore")
    st.iframe(page, height=860)
