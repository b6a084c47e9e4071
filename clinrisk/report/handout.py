"""An assessment to take along: a short text for the notes, and a page to print."""

from datetime import date
from html import escape

import numpy as np

from clinrisk.base.errors import shorten
from clinrisk.base.files import ASSETS
from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.report.figures.gauge import icon_array
from clinrisk.report.figures.reasons import FOLLOWS_NOTE, NOT_ADVICE, Reason, largest
from clinrisk.spec.schema import SYNTHETIC

MOST_ANSWERS_PRINTED = 36


def _headline(assessment: Assessment) -> str:
    results, predictor = assessment.results, assessment.predictor
    outcome, population = predictor.schema.outcome, predictor.card.outcome_mean
    if "prediction" in results:
        own, mean = map(assessment.scale.level, (results["prediction"], population))
        return (
            f"Predicted {outcome.text}: {own} (whole population: {mean}). "
            + assessment.interval_text()
        )
    if "relative_odds" not in results:
        risk = results["risk"]
        return (
            f"{words.percent(risk)}: {words.of_hundred(risk)} people with these answers "
            f"{words.event_phrase(outcome)} (whole population: {words.percent(population)})."
        )
    text = f"{words.times(results['relative_odds'])} times the odds of {words.comparator(outcome)}."
    if baseline := assessment.baseline_risk:
        absolute = words.percent(results["risk"])
        text += f" From the baseline of {baseline * 100:g}% that was given, the risk is {absolute}."
    return text


def _cautions(assessment: Assessment) -> list[str]:
    schema = assessment.predictor.schema
    next_step = schema.outcome.next_step and f"Next step: {schema.outcome.next_step}"
    lines = [words.meaning(schema.outcome), schema.outcome.not_for, schema.notice, next_step]
    lines.append("" if assessment.predictor.card.evaluation.metrics else words.UNMEASURED)
    return [line for line in lines if line]


def _unanswered(assessment: Assessment) -> str:
    asked = len(assessment.predictor.schema.asked)
    return f"{asked - assessment.answered} of {asked} questions unanswered."


def _source(assessment: Assessment, model: str) -> str:
    trained = assessment.predictor.card.trained_on
    return f"clinrisk model {model} (trained {trained}), assessed {date.today().isoformat()}."


def note_text(assessment: Assessment, model: str) -> str:
    schema, reasons = assessment.predictor.schema, assessment.reasons(open_groups=True)[:3]
    listed = "; ".join(f"{r.label} ({assessment.scale.change(r.amount)})" for r in reasons)
    lines = [
        SYNTHETIC * schema.synthetic,
        f"{schema.title or model}. {_headline(assessment)}",
        f"Largest contributions, in {assessment.scale.change_unit}: {listed}.",
        FOLLOWS_NOTE * any(reason.follows_outcome for reason in reasons),
        " ".join([_unanswered(assessment), *assessment.unusual_answers()]),
        " ".join(_cautions(assessment)),
        f"{_source(assessment, model)} {words.DISCLAIMER}",
    ]
    return "\n".join(filter(None, lines))


def _bars(reasons: list[Reason], scale: words.ResultFormat) -> str:
    widest = max(abs(reason.amount) for reason in reasons) or 1
    return "".join(
        f"<tr><td>{escape(shorten(reason.label, 70))}</td><td>{scale.change(reason.amount)}</td>"
        f'<td><div class="{"up" if reason.amount > 0 else "down"}" '
        f'style="width:{abs(reason.amount) / widest:.0%}"></div></td></tr>'
        for reason in reasons
    )


def _answers(assessment: Assessment) -> str:
    layout, row = assessment.predictor.layout, assessment.row
    lines = [
        shorten(f"{question.short_text}: {words.question_answer(layout, question, row)}", 80)
        for question in layout.schema.questions
        if not np.isnan(row[[item.index for item in layout.by_question[question.name]]]).all()
    ]
    if len(lines) > MOST_ANSWERS_PRINTED:
        lines[MOST_ANSWERS_PRINTED:] = [f"and {len(lines) - MOST_ANSWERS_PRINTED} more"]
    return "".join(f"<li>{escape(line)}</li>" for line in lines)


def report_page(assessment: Assessment, model: str) -> str:
    """Self-contained HTML that prints on one page."""
    schema, scale = assessment.predictor.schema, assessment.scale
    title, risk = escape(schema.title or model), assessment.results.get("risk")
    reasons = largest(assessment.reasons(open_groups=True), 7)
    follows = FOLLOWS_NOTE * any(reason.follows_outcome for reason in reasons)
    trust = " ".join([assessment.track_record(), *assessment.unusual_answers()[:3]])
    styles = "".join(
        (ASSETS / name).read_text(encoding="utf-8") for name in ("people.css", "report.css")
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title><style>{styles}</style>
<button onclick="print()">Print</button>
<h1>{title}</h1>
{f'<p class="banner">{SYNTHETIC}</p>' if schema.synthetic else ""}
<div class="result"><p>{escape(_headline(assessment))}</p>
{"" if risk is None else icon_array(risk)}</div>
<p>{escape(" ".join(_cautions(assessment)))}</p>
<h2>Why this number, in {escape(scale.change_unit)}</h2>
<table class="reasons">{_bars(reasons, scale)}</table>
<p class="small">{NOT_ADVICE} {follows}</p>
<h2>How far to trust it</h2><p>{escape(trust)}</p>
<h2>Answers given</h2><ul class="answers">{_answers(assessment)}</ul>
<p>{_unanswered(assessment)}</p>
<p class="small">{escape(_source(assessment, model))} {escape(words.DISCLAIMER)}</p>
</html>"""
