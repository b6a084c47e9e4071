"""How each type of outcome shows one patient's result."""

from collections.abc import Callable

import streamlit as st

from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.results import CompetingRisks, PredictedScore, RelativeOdds
from clinrisk.outcomes.score import Score
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.report.figures.curves import patient_curve
from clinrisk.report.figures.gauge import icon_array, odds_gauge, risk_gauge, score_gauge
from clinrisk.report.wording import ForecastWording, ScoreWording, wording_of
from clinrisk.ui.clinic.draft import Draft
from clinrisk.ui.clinic.entries import read_baseline
from clinrisk.ui.clinic.fields import UNSIGNED, number_field
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, show_figure


def _draw_people(risk: float, event: str, reference: float, name: str, percent: str) -> None:
    st.markdown(
        f"**{words.of_hundred(risk).capitalize()} people with these answers** {plain(event)}."
    )
    st.html(icon_array(risk))
    _draw_reference(name, percent, reference)


def _draw_reference(name: str, percent: str, reference: float) -> None:
    st.markdown(f":blue[**▍**]{name}: **{plain(percent)}**, {words.of_hundred(reference)}.")


def _draw_dial(assessment: Assessment) -> None:
    predictor, risk = assessment.predictor, assessment.result.headline.item()
    action, by_when = predictor.schema.outcome.action, wording_of(predictor.schema).by_when
    figure = risk_gauge(risk, predictor.card.outcome_mean, action.threshold if action else None)
    show_figure(figure, "gauge", f"Risk{by_when}: {words.percent(risk)}")
    if action and (decision := assessment.decision()):
        side, advice = map(plain, decision)
        with st.container(border=True, key="decision"):
            st.markdown(
                f"{side} **{advice}** {assessment.provisional()}", help=plain(action.reason)
            )


def _draw_risk(assessment: Assessment, draft: Draft) -> None:
    predictor, risk = assessment.predictor, assessment.result.headline.item()
    event, population = words.event_phrase(predictor.schema.outcome), predictor.card.outcome_mean
    _draw_dial(assessment)
    _draw_people(risk, event, population, "Whole population", words.percent(population))


def _draw_forecast(assessment: Assessment, draft: Draft) -> None:
    predictor, result = assessment.predictor, assessment.result
    outcome, population = predictor.schema.outcome, predictor.card.outcome_mean
    risk, competing = result.headline.item(), 0.0
    _draw_dial(assessment)
    share = words.of_hundred(risk).capitalize()
    lines = [f"**{share} people with these answers** {plain(words.event_phrase(outcome))}."]
    if isinstance(result, CompetingRisks):
        competing = result.competing_risk.item()
        neither = 100 - sum(words.of_hundred_each(risk, competing))
        lines = [
            f":orange[■] {lines[0]}",
            f":violet[■] {plain(ForecastWording(outcome).competing(result))}",
            f":gray[■] {f'About {neither}' if neither else 'Fewer than 1'} of 100 have neither.",
        ]
    st.markdown("  \n".join(lines))
    st.html(icon_array(risk, competing))
    _draw_reference("Whole population", words.percent(population), population)
    description = "; ".join(f"{time}: {own}" for time, own, _ in assessment.over_time())
    show_figure(patient_curve(*assessment.curves, outcome), "curve", f"Risk within {description}")


def _draw_odds(assessment: Assessment, draft: Draft) -> None:
    outcome, result = assessment.predictor.schema.outcome, assessment.result
    assert isinstance(result, RelativeOdds)
    odds, drawn_for = result.relative_odds.item(), draft.key

    def set_baseline(text: str) -> None:
        if draft.key == drawn_for:
            draft.baseline = read_baseline(text)
        # The field is in the result's fragment, and the explanations must follow it too.
        st.rerun()

    show_figure(odds_gauge(odds), "gauge", f"{words.times(odds)} times the odds")
    st.markdown(f"**{words.times(odds)} times the odds** of {plain(words.comparator(outcome))}.")
    number_field(
        "For an absolute risk: that person's risk (%)",
        placeholder="From your own registry",
        help_text="The result then covers the same period as the figure that you give.",
        **bound(f"{UNSIGNED}-baseline-{draft.key}", draft.baseline.texts[0], set_baseline),
    )
    if baseline := draft.baseline_risk:
        risk = result.headline.item()
        shown = assessment.scale.level(risk)
        event = f"({shown}) have {outcome.text}, over the period of your baseline"
        _draw_people(risk, event, baseline, "Your baseline", words.given_percent(baseline))
    elif draft.baseline.problem:
        st.error(plain(draft.baseline.problem))


def _draw_score(assessment: Assessment, draft: Draft) -> None:
    predictor, result, level = assessment.predictor, assessment.result, assessment.scale.level
    outcome, mean = predictor.schema.outcome, predictor.card.outcome_mean
    empty = predictor.result(predictor.layout.blank())
    assert isinstance(result, PredictedScore) and isinstance(empty, PredictedScore)
    score, low, high = result.prediction.item(), result.low.item(), result.high.item()
    # Without declared limits, the dial spans twice the empty form's prediction interval.
    ends = (
        min(2 * empty.low.item() - mean, low) if outcome.min is None else outcome.min,
        max(2 * empty.high.item() - mean, high) if outcome.max is None else outcome.max,
    )
    figure = score_gauge(score, (low, high), mean, ends, words.score_format().level(score))
    show_figure(figure, "gauge", f"Predicted score: {level(score)}")
    interval = ScoreWording(outcome).interval(result)
    st.markdown(f"**Predicted: {plain(level(score))}.** {plain(interval)}")
    st.markdown(f":blue[**▍**]Whole population: **{plain(level(mean))}**.")


GAUGES: dict[type[OutcomeType], Callable[[Assessment, Draft], None]] = {
    Binary: _draw_risk,
    CaseControl: _draw_odds,
    Score: _draw_score,
    TimeToEvent: _draw_forecast,
}
