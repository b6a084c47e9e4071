"""Puts a model, its wording and the calculator's scripts into one HTML file."""

import base64
import hashlib
import zlib
from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from clinrisk.assessment.identity import Identity
from clinrisk.assessment.outputs import NO_ANSWERS, NOT_FOR
from clinrisk.assessment.predictor import Predictor
from clinrisk.base.durations import round_times
from clinrisk.base.files import ASSETS
from clinrisk.evaluation.readiness import against_chance
from clinrisk.evaluation.subgroups import miscalibrated_groups
from clinrisk.exports.calculator.checks import check_data
from clinrisk.exports.calculator.fitted import check_exportable, fitted_data
from clinrisk.exports.calculator.questions import item_data, question_data, rule_data
from clinrisk.outcomes import outcome_type_of
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.score import Score
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.report import words
from clinrisk.report.card import description, summary
from clinrisk.report.figures.reasons import FOLLOWS_NOTE, NOT_ADVICE
from clinrisk.report.published import score_lines
from clinrisk.report.rendering import render
from clinrisk.report.wording import wording_of
from clinrisk.spec.card import Card
from clinrisk.spec.schema import SYNTHETIC, Question, Schema

FOLDER = ASSETS / "calculator"
# In the order in which they load. They share one global scope, so there is nothing to build.
SCRIPTS = (
    *("features", "networks", "transformer", "model", "answers", "predict"),
    *("explain", "words", "form", "figures", "result", "reasons", "page"),
)
OUTCOMES = {Binary: "risk", CaseControl: "odds", Score: "score", TimeToEvent: "forecast"}
MOST_TICKS = 5


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _view(predictor: Predictor) -> dict[str, Any]:
    """The words and figures that depend on a forecast's horizon."""
    outcome, ticks = predictor.schema.outcome, []
    horizon = outcome.follow_up_needed if predictor.is_forecast else None
    if horizon:
        times = round_times(horizon, outcome.time_unit)
        # Counted back from the horizon, which is always marked.
        kept = times[:: -(1 + (len(times) - 1) // MOST_TICKS)][::-1]
        ticks = [{"time": time, "label": outcome.duration(time)} for time in kept]
    return {
        "horizon": horizon,
        "label": f"Within {outcome.duration(horizon)}" if horizon else "",
        "meaning": wording_of(predictor.schema).meaning(),
        "event": words.event_phrase(outcome),
        "byWhen": wording_of(predictor.schema).by_when,
        "population": predictor.card.outcome_mean,
        "ticks": ticks,
    }


def _data(predictor: Predictor, identity: Identity) -> dict[str, Any]:
    layout, schema, outcome = predictor.layout, predictor.schema, predictor.schema.outcome
    earlier = [predictor.at(each.time) for each in predictor.card.development.earlier_horizons]
    return {
        "name": identity.name,
        "version": identity.version,
        "fingerprint": predictor.to_bundle().fingerprint,
        "outcome": OUTCOMES[type(outcome_type_of(outcome))],
        "fitted": fitted_data(predictor),
        "questions": [question_data(layout, question) for question in schema.questions],
        "items": [item_data(predictor, item) for item in layout.items],
        "rules": rule_data(layout),
        "action": outcome.action and outcome.action.model_dump(),
        "views": [_view(each) for each in (*earlier, predictor)],
        "words": {
            "event": outcome.text,
            "competing": outcome.competing_text,
            "comparator": words.comparator(outcome),
            "unit": outcome.unit,
            "synthetic": SYNTHETIC if schema.synthetic else "",
            "notFor": NOT_FOR,
            "noAnswers": NO_ANSWERS,
        },
        "checks": check_data(predictor),
    }


def _evidence(card: Card, schema: Schema) -> dict[str, dict[str, Any]]:
    """The results of the training run and of each validation, by their headings."""
    headings = ["How well it did in development"]
    headings += [f"In {each.sample.title}" for each in card.validations]
    return {
        heading: {
            "findings": [
                summary.overall_verdict(measurement, schema),
                *miscalibrated_groups(measurement.subgroups),
            ],
            "figures": summary.headline_figures(measurement, schema),
        }
        for heading, measurement in zip(headings, card.measurements, strict=True)
    }


def calculator_page(predictor: Predictor, identity: Identity, notice: str = "") -> str:
    """`notice` is shown above the form, beside the schema's own."""
    check_exportable(predictor.settings)
    schema, card, data = predictor.schema, predictor.card, _data(predictor, identity)
    stored = htmlsafe_json_dumps(data, allow_nan=False)
    is_weak = against_chance(card.development.evaluation).is_concern
    scripts = [(FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in SCRIPTS]
    style = (FOLDER / "calculator.css").read_text(encoding="utf-8")
    sections: dict[str, list[tuple[int, Question]]] = {}
    for position, question in enumerate(schema.questions):
        sections.setdefault(question.section, []).append((position, question))
    return render(
        "calculator.html",
        policy=(
            f"default-src 'none'; script-src {' '.join(map(_hash_source, scripts))}; "
            f"style-src {_hash_source(style)}; base-uri 'none'; form-action 'none'"
        ),
        scripts=scripts,
        style=style,
        data=data,
        stored=stored,
        checksum=zlib.adler32(stored.encode()),
        title=schema.title or identity.name,
        schema=schema,
        sections=sections,
        has_attention=predictor.has_attention,
        model=f"{identity} ({predictor.settings.title}, trained {card.trained_on}, "
        f"fingerprint {data['fingerprint']})",
        banners=[
            data["words"]["synthetic"],
            schema.notice,
            notice,
            summary.overall_verdict(card.development, schema) if is_weak else "",
        ],
        evidence=_evidence(card, schema),
        published=score_lines(card, schema),
        limits=[*description.limits(predictor), *card.warnings, *card.lineage],
        disclaimer=words.DISCLAIMER,
        not_advice=NOT_ADVICE,
        follows_note=FOLLOWS_NOTE,
    )
