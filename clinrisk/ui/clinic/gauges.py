"""How each type of outcome lays out one patient's result."""

from collections.abc import Callable

import streamlit as st

from clinrisk.assessment import sentences, words
from clinrisk.assessment.patient_result import ADVICE_ROLES, PatientResult
from clinrisk.assessment.sentences import Sentence
from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.results import PredictedScore
from clinrisk.outcomes.score import Score
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.report.figures.curves import patient_curve
from clinrisk.report.figures.gauge import icon_array, odds_gauge, risk_gauge, score_gauge
from clinrisk.ui.clinic.draft import Draft
from clinrisk.ui.clinic.entries import read_baseline
from clinrisk.ui.clinic.fields import UNSIGNED, number_field
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, show_figure

# With a competing event, each line has the colour of its icons.
ICON_COLOURS = {"people": "orange", "competing": "violet", "neither": "gray"}


def marked_up(sentence: Sentence) -> str:
    """Markdown with the sentence's own emphasis, and none from a user's text in it."""
    markdown = ""
    for position, part in enumerate(sentence.parts):
        # `plain` trims its text, but the spaces between the parts must stay.
        text = f"**{plain(part)}**" if position % 2 else plain(part)
        markdown += part.replace(part.strip(), text) if part.strip() else part
    return markdown


def _draw_reference(patient: PatientResult) -> None:
    st.markdown(f":blue[**▍**]{marked_up(patient.sentences['reference'])}")
    for role in ("peers", "range"):
        if role in patient.sentences:
            st.markdown(marked_up(patient.sentences[role]))


def _draw_people(patient: PatientResult) -> None:
    said, numbers = patient.sentences, patient.numbers
    if "competing" in said:
        lines = [f":{colour}[■] {marked_up(said[role])}" for role, colour in ICON_COLOURS.items()]
        st.markdown("  \n".join(lines))
    else:
        st.markdown(marked_up(said["people"]))
    st.html(icon_array(numbers["risk"], numbers.get("competing_risk", 0.0)))
    _draw_reference(patient)


def _draw_risk(patient: PatientResult, draft: Draft) -> None:
    said, action = patient.sentences, patient.assessment.action
    population, threshold = patient.model.card.outcome_mean, action.threshold if action else None
    show_figure(risk_gauge(patient.numbers["risk"], population, threshold), "gauge", said["dial"])
    if action:
        advice = " ".join(marked_up(said[role]) for role in ADVICE_ROLES if role in said)
        st.container(border=True, key="decision").markdown(advice, help=plain(action.reason))
    _draw_people(patient)


def _draw_forecast(patient: PatientResult, draft: Draft) -> None:
    _draw_risk(patient, draft)
    points = "; ".join(f"{duration}: {risk}" for duration, risk, _ in patient.over_time())
    figure = patient_curve(*patient.curves, patient.model.schema.outcome)
    show_figure(figure, "curve", sentences.CURVE(points=points))


def _draw_odds(patient: PatientResult, draft: Draft) -> None:
    headline, drawn_for = patient.sentences["headline"], draft.key

    def set_baseline(text: str) -> None:
        if draft.key == drawn_for:
            draft.baseline = read_baseline(text)
        # The field is in the result's fragment, and the explanations must follow it too.
        st.rerun()

    show_figure(odds_gauge(patient.numbers["relative_odds"]), "gauge", headline)
    st.markdown(marked_up(headline))
    number_field(
        "For an absolute risk: that person's risk (%)",
        placeholder="From your own registry",
        help_text="The result then covers the same period as the figure that you give.",
        **bound(f"{UNSIGNED}-baseline-{draft.key}", draft.baseline.texts[0], set_baseline),
    )
    if draft.baseline_risk:
        _draw_people(patient)
    elif draft.baseline.problem:
        st.error(plain(draft.baseline.problem))


def _draw_score(patient: PatientResult, draft: Draft) -> None:
    model, headline = patient.model, patient.sentences["headline"]
    outcome, mean = model.schema.outcome, model.card.outcome_mean
    score, low, high = (patient.numbers[name] for name in ("prediction", "low", "high"))
    empty = model.result(model.layout.blank())
    assert isinstance(empty, PredictedScore)
    # Without declared limits, the dial spans twice the empty form's prediction interval.
    ends = (
        min(2 * empty.low.item() - mean, low) if outcome.min is None else outcome.min,
        max(2 * empty.high.item() - mean, high) if outcome.max is None else outcome.max,
    )
    figure = score_gauge(score, (low, high), mean, ends, words.score_format().level(score))
    show_figure(figure, "gauge", headline)
    st.markdown(marked_up(headline))
    _draw_reference(patient)


GAUGES: dict[type[OutcomeType], Callable[[PatientResult, Draft], None]] = {
    Binary: _draw_risk,
    CaseControl: _draw_odds,
    Score: _draw_score,
    TimeToEvent: _draw_forecast,
}
