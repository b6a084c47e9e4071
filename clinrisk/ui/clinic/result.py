"""The panel that shows a patient's result, and what it means."""

import streamlit as st

from clinrisk.base.errors import counted
from clinrisk.data.answers import Answers
from clinrisk.models.bundle import Bundle
from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.report.figures.gauge import icon_array, odds_gauge, risk_gauge, score_gauge
from clinrisk.ui.clinic.draft import Draft
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, show_figure


def draw_result(
    model: Bundle, assessment: Assessment | None, draft: Draft, answers: Answers
) -> None:
    schema, outcome = model.schema, model.schema.outcome
    answered = assessment.answered if assessment else 0
    with st.container(border=True, key="result", gap="xsmall"):
        if schema.synthetic:
            st.badge("Synthetic data: not a real risk", color="orange")
        if not model.card.evaluation.metrics:
            st.warning(words.UNMEASURED)
        if not (assessment and answered):
            st.subheader("No result yet", anchor=False)
            st.write("Answer what you know, from the top. Any question may stay unknown.")
        elif outcome.case_control:
            _draw_odds(assessment, draft)
        elif outcome.kind == "numeric":
            _draw_score(assessment)
        else:
            risk = assessment.results["risk"]
            population = model.card.outcome_mean
            show_figure(risk_gauge(risk, population), "gauge", f"Risk: {words.percent(risk)}")
            _draw_people(risk, words.event_phrase(outcome), population, "Whole population")
        st.progress(
            answered / len(schema.asked), f"{answered} of {len(schema.asked)} questions answered"
        )
        if answers.problems:
            st.warning(f"Not used: {counted(len(answers.problems), 'implausible value')}.")
        if assessment and (unusual := assessment.unusual_answers()):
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
    outcome, mean = predictor.schema.outcome, predictor.card.outcome_mean
    score, interval = assessment.results["prediction"], assessment.interval
    reach = 2 * predictor.ensemble.calibration.margins[0]
    ends = (
        min(mean - reach, interval[0]) if outcome.min is None else outcome.min,
        max(mean + reach, interval[1]) if outcome.max is None else outcome.max,
    )
    figure = score_gauge(score, interval, mean, ends, words.ResultFormat("prediction").level(score))
    show_figure(figure, "gauge", f"Predicted score: {level(score)}")
    st.markdown(f"**Predicted: {plain(level(score))}.** {plain(assessment.interval_text())}")
    st.markdown(f":blue[**▍**]Whole population: **{plain(level(mean))}**.")
