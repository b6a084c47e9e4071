"""Assess: answer what is known, and read the risk."""

import streamlit as st

from clinrisk.figures import words
from clinrisk.figures.attention import attention_heatmap
from clinrisk.ui.auth import require_clinician
from clinrisk.ui.form import Form
from clinrisk.ui.result import draw_result
from clinrisk.ui.session import consultation_for, draw_version_notice, new_patient, pick_model
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import draw_synthetic_banner, show_figure

require_clinician()
main, side = st.columns([5, 3], gap="medium")

with main:
    heading = st.container(gap=None)
    with st.container(horizontal=True, vertical_alignment="center"):
        consultation = consultation_for(pick_model())
        predictor, draft = consultation.predictor, consultation.draft
        schema = predictor.schema
        st.button("New patient", on_click=new_patient)
        if schema.examples:
            with st.popover("Examples"):
                for example in schema.examples:
                    st.button(plain(example.name), on_click=draft.fill, args=(example,))
    heading.title(plain(consultation.entry.title), anchor=False)
    heading.caption(plain(schema.summary))
    draw_version_notice(consultation)
    draw_synthetic_banner(schema)
    if schema.notice:
        st.info(plain(schema.notice))

answers = draft.read()
with side:
    draw_result(predictor, draft, answers)

questions, attention = main.tabs(["Questions", "Attention"])
with questions:
    Form(draft, answers).draw()

with attention:
    if not predictor.ensemble.has_attention:
        st.info("This kind of model has no attention.")
    elif not predictor.layout.questions_answered(answers.values)[0]:
        st.info("Answer a question to see where the network looks.")
    else:
        st.caption(
            "Each row shows how one question spreads its attention over the others. Attention is "
            "where the network looks, not which way the risk moves."
        )
        weights = predictor.ensemble.attention(answers.values).mean(axis=(0, 1, 2, 3))
        labels = [question.short_text for question in schema.questions]
        details = [
            f"{q.short_text}: {words.question_answer(predictor.layout, q, answers.values[0])}"
            for q in schema.questions
        ]
        show_figure(attention_heatmap(weights, labels, details), "heatmap", "Attention heatmap")
