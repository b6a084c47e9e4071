"""The panel that shows a patient's result, and what it means."""

import streamlit as st

from clinrisk.assessment import Assessment
from clinrisk.data.answers import Answers
from clinrisk.errors import counted
from clinrisk.figures import words
from clinrisk.figures.gauge import icon_array, odds_gauge, risk_gauge
from clinrisk.ui.draft import Draft
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, show_figure


def draw_result(assessment: Assessment, draft: Draft, answers: Answers) -> None:
    predictor, answered = assessment.predictor, assessment.answered
    schema, outcome = predictor.schema, predictor.schema.outcome
    with st.container(border=True, key="result", gap="xsmall"):
        if schema.synthetic:
            st.badge("Synthetic data: not a real risk", color="orange")
        if not answered:
            st.subheader("No result yet", anchor=False)
            st.write("Answer what you know, from the top. Any question may stay unknown.")
        elif outcome.case_control:
            _draw_odds(assessment, draft)
        elif outcome.kind == "numeric":
            _draw_score(assessment)
        else:
            risk = assessment.results["risk"]
            population = predictor.card.outcome_mean
            show_figure(risk_gauge(risk, population), "gauge", f"Risk: {words.percent(risk)}")
            _draw_people(risk, words.event_phrase(outcome), population, "Whole population")
        st.progress(
            answered / len(schema.asked), f"{answered} of {len(schema.asked)} questions answered"
        )
        if answers.problems:
            st.warning(f"Not used: {counted(len(answers.problems), 'implausible value')}.")
        if unusual := assessment.unusual_answers():
            more = f" And {len(unusual) - 1} more: see “Why this number”." if unusual[1:] else ""
            st.warning(plain(unusual[0] + more))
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


def _draw_odds(assessment: Assessment, draft: Draft) -> None:
    outcome, results = assessment.predictor.schema.outcome, assessment.results
    odds = results["relative_odds"]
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
        risk = results["risk"]
        event = f"({words.percent(risk)}) have {outcome.text}, over the period of your baseline"
        _draw_people(risk, event, draft.baseline_risk, "Your baseline")
    elif draft.baseline_percent is not None:
        st.error("Give a percentage above 0 and below 100.")


def _draw_score(assessment: Assessment) -> None:
    predictor, level = assessment.predictor, assessment.scale.level
    outcome, error = predictor.schema.outcome, predictor.card.evaluation.metrics["mae"].value
    st.metric(plain(f"Predicted {outcome.text}"), plain(level(assessment.results["prediction"])))
    st.write(
        f"Whole population: **{plain(level(predictor.card.outcome_mean))}**. For held-out "
        f"patients the prediction was off by {plain(level(error))} on average, and blank answers "
        "add to that."
    )
