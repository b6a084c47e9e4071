"""Global feature importance: mean Shapley values, deletion curves and exposures."""

import numpy as np
import streamlit as st

from clinrisk.assessment import words
from clinrisk.assessment.predictor import Predictor
from clinrisk.assessment.sentences import NOT_ADVICE
from clinrisk.assessment.wording import format_of, wording_of
from clinrisk.explain.attention import rank_agreement, received
from clinrisk.explain.exposures import exposures
from clinrisk.explain.summary import HIDING_ORDERS
from clinrisk.report.figures.attention import hiding_curves, importance_scatter
from clinrisk.report.figures.reasons import ranked_bars
from clinrisk.ui.blocks import show_savable
from clinrisk.ui.text import plain


def draw_importance(predictor: Predictor) -> None:
    cohort_summary, layout = predictor.cohort_summary, predictor.layout
    scale = wording_of(predictor.schema).sample_format
    factor, unit = scale.factor, scale.change_unit
    labels = [question.short_text for question in predictor.schema.questions]
    importance = cohort_summary.importance * factor
    title = f"Mean Shapley contribution, either way ({unit})"
    left, right = st.columns(2, gap="medium")
    with left:
        if cohort_summary.attention.size:
            attention = received(cohort_summary.attention).mean(axis=(0, 1, 2))
            # A derived number is explained with its inputs, so it gets their attention as well.
            owner = np.arange(len(labels))
            for index, inputs in layout.derived.items():
                questions = [layout.items[i].question_index for i in inputs]
                owner[questions] = layout.items[index].question_index
            kept = np.unique(owner)
            attention = np.bincount(owner, attention)[kept]
            importance = np.bincount(owner, importance)[kept]
            agreement = rank_agreement(attention, importance)
            st.write(
                f"**Attention and importance** have a rank correlation of **{agreement:.2f}**."
            )
            figure = importance_scatter(attention, importance, [labels[i] for i in kept], title)
        else:
            st.write("**How much each question moves the result**")
            figure = ranked_bars(labels, importance, title, ".2~g")
        show_savable(figure, "importance", "Importance of each question")
    with right:
        st.write("**Hiding the top questions**: the faster a curve rises, the more they mattered.")
        curves = cohort_summary.hiding_curves * factor
        title = f"Mean change in the result ({unit})"
        figure = hiding_curves(cohort_summary.hidden_counts, curves, HIDING_ORDERS, title)
        show_savable(figure, "hiding", "Change in predictions as questions are hidden")
    if by_when := wording_of(predictor.schema).by_when:
        st.caption(plain(f"These averages are of the risk{by_when}, the model's own horizon."))
    if predictor.schema.outcome.case_control:
        st.caption("Points are of the chance of being a case in the study's sample, not of risk.")


def draw_exposures(predictor: Predictor) -> None:
    scale = format_of(predictor)
    lowest, added = exposures(predictor.layout, predictor.encoder, predictor.headline())
    st.write(f"The lowest result that a complete form gives is **{plain(scale.level(lowest))}**.")
    labels = [words.statement(item, value) for item, value, _ in added]
    amounts = np.array([amount for *_, amount in added]) * scale.factor
    title = f"Added to the lowest by this exposure alone ({scale.change_unit})"
    show_savable(
        ranked_bars(labels, amounts, title, ".2~g"), "exposures", "What each exposure adds"
    )
    st.caption(f"Together, exposures can add more than their sum. {NOT_ADVICE}")
