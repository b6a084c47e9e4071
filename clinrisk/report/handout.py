"""An assessment as a short text for the clinical notes, and as a printable handout."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from clinrisk.base.errors import counted
from clinrisk.outcomes.results import CompetingRisks
from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.report.figures.gauge import icon_array
from clinrisk.report.figures.reasons import FOLLOWS_NOTE, NOT_ADVICE, largest
from clinrisk.report.rendering import render
from clinrisk.report.wording import wording_of
from clinrisk.report.words import RISK
from clinrisk.spec.schema import SYNTHETIC

MOST_ANSWERS_PRINTED = 36
MOST_UNUSUAL_PRINTED = 3


@dataclass(frozen=True)
class Remarks:
    """What only the form knows: that the patient is an example, and what was given but not used."""

    example: str = ""
    unused: Sequence[str] = ()

    @property
    def not_used(self) -> str:
        return f"Given but not used: {'; '.join(self.unused)}." if self.unused else ""


NO_REMARKS = Remarks()


def _cautions(assessment: Assessment) -> str:
    schema = assessment.predictor.schema
    next_step = schema.outcome.next_step and f"Next step: {schema.outcome.next_step}"
    lines = [wording_of(schema).meaning(), schema.outcome.not_for, schema.notice, next_step]
    lines.append(assessment.unchecked())
    lines.append(
        "" if assessment.predictor.card.development.evaluation.metrics else words.UNMEASURED
    )
    return " ".join(filter(None, lines))


def _decision(assessment: Assessment) -> str:
    return " ".join([*(assessment.decision() or ()), assessment.provisional()]).strip()


def _unanswered(assessment: Assessment) -> str:
    asked = len(assessment.predictor.schema.asked)
    return f"{asked - assessment.answered} of {asked} questions unanswered."


def _footer(assessment: Assessment, model: str) -> str:
    trained, today = assessment.predictor.card.trained_on, date.today().isoformat()
    return f"clinrisk model {model} (trained {trained}), assessed {today}. {words.DISCLAIMER}"


def note_text(assessment: Assessment, model: str, remarks: Remarks = NO_REMARKS) -> str:
    schema, reasons = assessment.predictor.schema, assessment.reasons(open_groups=True)[:3]
    listed = "; ".join(f"{r.label} ({assessment.scale.change(r.amount)})" for r in reasons)
    lines = [
        SYNTHETIC if schema.synthetic else "",
        remarks.example,
        f"{schema.title or model}. {assessment.headline()}",
        _decision(assessment),
        f"Largest contributions, in {assessment.scale.change_unit}: {listed}.",
        FOLLOWS_NOTE if any(reason.follows_outcome for reason in reasons) else "",
        " ".join([_unanswered(assessment), *assessment.unusual_answers()]),
        remarks.not_used,
        _cautions(assessment),
        _footer(assessment, model),
    ]
    return "\n".join(filter(None, lines))


def _answers(assessment: Assessment) -> list[str]:
    layout, row = assessment.predictor.layout, assessment.row
    every_line = words.answer_lines(layout, row, assessment.describe)
    lines = [
        line
        for question, line in zip(layout.schema.questions, every_line, strict=True)
        if not np.isnan(row[[item.index for item in layout.by_question[question.name]]]).all()
    ]
    if len(lines) > MOST_ANSWERS_PRINTED:
        lines[MOST_ANSWERS_PRINTED:] = [f"and {len(lines) - MOST_ANSWERS_PRINTED} more"]
    return lines


def report_page(assessment: Assessment, model: str, remarks: Remarks = NO_REMARKS) -> str:
    """Self-contained HTML that prints on one page."""
    schema, result = assessment.predictor.schema, assessment.result
    reasons = largest(assessment.reasons(open_groups=True), 7)
    follows_outcome = any(reason.follows_outcome for reason in reasons)
    unusual = assessment.unusual_answers()
    if (more := len(unusual) - MOST_UNUSUAL_PRINTED) > 0:
        unusual[MOST_UNUSUAL_PRINTED:] = [f"And {counted(more, 'more unusual answer')}."]
    is_risk = assessment.scale.name == RISK.name
    competing = result.competing_risk.item() if isinstance(result, CompetingRisks) else 0.0
    return render(
        "handout.html",
        title=schema.title or model,
        synthetic=schema.synthetic,
        remarks=remarks,
        headline=assessment.headline(),
        decision=_decision(assessment),
        icon_array=icon_array(result.headline.item(), competing) if is_risk else "",
        has_competing=bool(schema.outcome.competing),
        over_time=assessment.over_time(),
        by_when=wording_of(schema).by_when,
        cautions=_cautions(assessment),
        scale=assessment.scale,
        reasons=reasons,
        largest_amount=max(abs(reason.amount) for reason in reasons) or 1,
        reasons_note=f"{NOT_ADVICE} {FOLLOWS_NOTE}" if follows_outcome else NOT_ADVICE,
        trust=" ".join([assessment.track_record(), *unusual]),
        answers=_answers(assessment),
        unanswered=_unanswered(assessment),
        footer=_footer(assessment, model),
    )
