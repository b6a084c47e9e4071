"""The panel that shows a patient's result, and what it means."""

import plotly.graph_objects as go
import streamlit as st

from clinrisk.data.answers import Answers
from clinrisk.errors import counted
from clinrisk.figures import words
from clinrisk.figures.gauge import icon_array, risk_gauge
from clinrisk.predictor import Predictor
from clinrisk.ui.text import plain


def show_figure(figure: go.Figure, key: str, description: str) -> None:
    st.plotly_chart(figure, key=key, alt=description, config={"displayModeBar": False})


def draw_result(predictor: Predictor, answers: Answers) -> None:
    schema = predictor.schema
    answered = int(predictor.layout.questions_answered(answers.values)[0])
    with st.container(border=True, key="result", gap="xsmall"):
        if answered:
            _draw_risk(predictor, float(predictor.results(answers.values)["risk"][0]))
        else:
            st.subheader("No result yet", anchor=False)
            st.write("Answer what you know, from the top. Any question may stay unknown.")
        st.progress(
            answered / len(schema.asked), f"{answered} of {len(schema.asked)} questions answered"
        )
        if answers.problems:
            st.warning(f"Not used: {counted(len(answers.problems), 'implausible value')}.")
        outcome = schema.outcome
        st.caption(f"{plain(words.meaning(outcome))} " + _bold(outcome.not_for))
        if outcome.next_step:
            st.caption(f"**Next step:** {plain(outcome.next_step)}")
        st.caption(words.DISCLAIMER)


def _bold(text: str) -> str:
    return f"**{plain(text)}**" if text else ""


def _draw_risk(predictor: Predictor, risk: float) -> None:
    population = predictor.card.outcome_mean
    show_figure(risk_gauge(risk, population), "gauge", f"Risk: {words.percent(risk)}")
    st.markdown(
        f"**{words.of_hundred(risk).capitalize()} people with these answers** "
        f"{plain(words.event_phrase(predictor.schema.outcome))}."
    )
    st.html(icon_array(risk))
    st.markdown(
        f":blue[**▍**]Whole population: **{plain(words.percent(population))}**, "
        f"{words.of_hundred(population)}."
    )
