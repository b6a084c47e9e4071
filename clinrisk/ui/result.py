"""The panel that shows a patient's result, and what it means."""

import streamlit as st

from clinrisk.data.answers import Answers
from clinrisk.errors import counted
from clinrisk.figures import words
from clinrisk.figures.gauge import icon_array, odds_gauge, risk_gauge
from clinrisk.predictor import Predictor
from clinrisk.ui.draft import Draft
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, show_figure


def draw_result(predictor: Predictor, draft: Draft, answers: Answers) -> None:
    schema, outcome = predictor.schema, predictor.schema.outcome
    answered = int(predictor.layout.questions_answered(answers.values)[0])
    with st.container(border=True, key="result", gap="xsmall"):
        if schema.synthetic:
            st.badge("Synthetic data: not a real risk", color="orange")
        if not answered:
            st.subheader("No result yet", anchor=False)
            st.write("Answer what you know, from the top. Any question may stay unknown.")
        elif outcome.case_control:
            _draw_odds(predictor, draft, answers)
        elif outcome.kind == "numeric":
            _draw_score(predictor, answers)
        else:
            risk = float(predictor.results(answers.values)["risk"][0])
            population = predictor.card.outcome_mean
            show_figure(risk_gauge(risk, population), "gauge", f"Risk: {words.percent(risk)}")
            _draw_people(risk, words.event_phrase(outcome), population, "Whole population")
        st.progress(
            answered / len(schema.asked), f"{answered} of {len(schema.asked)} questions answered"
        )
        if answers.problems:
            st.warning(f"Not used: {counted(len(answers.problems), 'implausible value')}.")
        st.caption(f"{plain(words.meaning(outcome))} " + _bold(outcome.not_for))
        if outcome.next_step:
            st.caption(f"**Next step:** {plain(outcome.next_step)}")
        st.caption(words.DISCLAIMER)


def _bold(text: str) -> str:
    return f"**{plain(text)}**" if text else ""


def _draw_people(risk: float, event: str, reference: float, reference_name: str) -> None:
    st.markdown(
        f"**{words.of_hundred(risk).capitalize()} people with these answers** {plain(event)}."
    )
    st.html(icon_array(risk))
    st.markdown(
        f":blue[**▍**]{reference_name}: **{plain(words.percent(reference))}**, "
        f"{words.of_hundred(reference)}."
    )


def _draw_odds(predictor: Predictor, draft: Draft, answers: Answers) -> None:
    outcome = predictor.schema.outcome
    results = predictor.results(answers.values, draft.baseline_risk)
    odds = float(results["relative_odds"][0])
    show_figure(odds_gauge(odds), "gauge", f"{words.times(odds)} times the odds")
    st.markdown(f"**{words.times(odds)} times the odds** of {plain(words.comparator(outcome))}.")
    st.number_input(
        "For an absolute risk: that person's risk (%)",
        value=None,
        step=0.5,
        format="%g",
        placeholder="From your own registry",
        help="The result then covers the same period as the figure that you give.",
        **bound(f"baseline-{draft.key}", draft.baseline_percent, draft.set_baseline),
    )
    if draft.baseline_risk:
        risk = float(results["risk"][0])
        event = f"({words.percent(risk)}) have {outcome.text}, over the period of your baseline"
        _draw_people(risk, event, draft.baseline_risk, "Your baseline")
    elif draft.baseline_percent is not None:
        st.error("Give a percentage above 0 and below 100.")


def _draw_score(predictor: Predictor, answers: Answers) -> None:
    outcome, error = predictor.schema.outcome, predictor.card.evaluation.metrics["mae"].value
    score = float(predictor.results(answers.values)["prediction"][0])
    st.metric(plain(f"Predicted {outcome.text}"), plain(f"{score:.3g} {outcome.unit}"))
    st.write(
        f"Whole population: **{predictor.card.outcome_mean:.3g}**. For held-out patients the "
        f"prediction was off by {error:.2g} on average, and blank answers add to that."
    )
