"""An assessment as a short text for the clinical notes, and as a printable handout."""

from datetime import date

import numpy as np

from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.report.figures.gauge import icon_array
from clinrisk.report.figures.reasons import FOLLOWS_NOTE, NOT_ADVICE, largest
from clinrisk.report.rendering import render
from clinrisk.report.wording import wording_of
from clinrisk.report.words import RISK
from clinrisk.spec.schema import SYNTHETIC

MOST_ANSWERS_PRINTED = 36


def _cautions(assessment: Assessment) -> str:
    schema = assessment.predictor.schema
    next_step = schema.outcome.next_step and f"Next step: {schema.outcome.next_step}"
    lines = [wording_of(schema).meaning(), schema.outcome.not_for, schema.notice, next_step]
    lines.append("" if assessment.predictor.card.evaluation.metrics else words.UNMEASURED)
    return " ".join(filter(None, lines))


def _unanswered(assessment: Assessment) -> str:
    asked = len(assessment.predictor.schema.asked)
    return f"{asked - assessment.answered} of {asked} questions unanswered."


def _footer(assessment: Assessment, model: str) -> str:
    trained, today = assessment.predictor.card.trained_on, date.today().isoformat()
    return f"clinrisk model {model} (trained {trained}), assessed {today}. {words.DISCLAIMER}"


def note_text(assessment: Assessment, model: str) -> str:
    schema, reasons = assessment.predictor.schema, assessment.reasons(open_groups=True)[:3]
    listed = "; ".join(f"{r.label} ({assessment.scale.change(r.amount)})" for r in reasons)
    lines = [
        SYNTHETIC if schema.synthetic else "",
        f"{schema.title or model}. {assessment.headline()}",
        f"Largest contributions, in {assessment.scale.change_unit}: {listed}.",
        FOLLOWS_NOTE if any(reason.follows_outcome for reason in reasons) else "",
        " ".join([_unanswered(assessment), *assessment.unusual_answers()]),
        _cautions(assessment),
        _footer(assessment, model),
    ]
    return "\n".join(filter(None, lines))


def _answers(assessment: Assessment) -> list[str]:
    layout, row = assessment.predictor.layout, assessment.row
    lines = [
        f"{question.short_text}: {words.question_answer(layout, question, row)}"
        for question in layout.schema.questions
        if not np.isnan(row[[item.index for item in layout.by_question[question.name]]]).all()
    ]
    if len(lines) > MOST_ANSWERS_PRINTED:
        lines[MOST_ANSWERS_PRINTED:] = [f"and {len(lines) - MOST_ANSWERS_PRINTED} more"]
    return lines


def report_page(assessment: Assessment, model: str) -> str:
    """Self-contained HTML that prints on one page."""
    schema, result = assessment.predictor.schema, assessment.result
    reasons = largest(assessment.reasons(open_groups=True), 7)
    follows_outcome = any(reason.follows_outcome for reason in reasons)
    return render(
        "handout.html",
        title=schema.title or model,
        synthetic=schema.synthetic,
        headline=assessment.headline(),
        icon_array=icon_array(result.headline.item()) if assessment.scale is RISK else "",
        cautions=_cautions(assessment),
        scale=assessment.scale,
        reasons=reasons,
        largest_amount=max(abs(reason.amount) for reason in reasons) or 1,
        reasons_note=f"{NOT_ADVICE} {FOLLOWS_NOTE}" if follows_outcome else NOT_ADVICE,
        trust=" ".join([assessment.track_record(), *assessment.unusual_answers()[:3]]),
        answers=_answers(assessment),
        unanswered=_unanswered(assessment),
        footer=_footer(assessment, model),
    )
