"""One patient's result as a FHIR RiskAssessment, and a refusal as an OperationOutcome."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from clinrisk.assessment.identity import Identity
from clinrisk.assessment.outputs import result_records
from clinrisk.data.answers import Answers
from clinrisk.fhir.questionnaire import Resource, cautions, filled
from clinrisk.fhir.response import QuestionnaireResponse
from clinrisk.report import words
from clinrisk.report.assessment import Assessment
from clinrisk.spec.schema import Outcome

if TYPE_CHECKING:
    from clinrisk.assessment.predictor import Predictor

# The definition says percentage while its examples give fractions, so each prediction says which.
PERCENTAGE = "probabilityDecimal is a percentage, from 0 to 100."
_ISSUE_TYPES = {401: "login", 404: "not-found", 413: "too-long", 429: "throttled", 503: "transient"}


def _predictions(outcome: Outcome, record: dict[str, Any]) -> list[Resource]:
    """FHIR has no place here for a score or for odds, so the first note gives those."""
    period = "over the period of the baseline risk" if outcome.case_control else outcome.period
    events = {"risk": outcome.text, "competing_risk": f"{outcome.competing_text} first"}
    return [
        {
            "outcome": {"text": ", ".join(filter(None, [event, period])).strip()},
            "probabilityDecimal": round(100 * record[name], 6),
            "rationale": PERCENTAGE,
        }
        for name, event in events.items()
        if record.get(name) is not None
    ]


def risk_assessment(
    predictor: "Predictor",
    identity: Identity,
    fingerprint: str,
    response: QuestionnaireResponse,
    answers: Answers,
    baseline_risk: float | None,
) -> Resource:
    schema, (record,) = predictor.schema, result_records(predictor, answers, baseline_risk)
    assessment = Assessment(predictor, answers.values[0], baseline_risk)
    answered = f"{record['answered']} of {len(schema.asked)} questions were answered."
    # The population's figure must not be filed as a patient's own.
    has_result = assessment.answered and not assessment.exclusion
    notes = [record["flags"] if assessment.exclusion else "With no answers, there is no result."]
    if has_result:
        notes = [assessment.headline(), answered, record["flags"], assessment.unchecked()]
    if not predictor.card.development.evaluation.metrics:
        notes.append(words.UNMEASURED)
    subject = response.subject.model_dump(exclude_defaults=True) if response.subject else {}
    if subject.get("reference", "").startswith("#"):
        # It points to a resource inside the response, which the assessment doesn't hold.
        del subject["reference"]
    return filled(
        resourceType="RiskAssessment",
        status="final" if response.status in ("completed", "amended") else "preliminary",
        method={"text": f"clinrisk model {identity}, fingerprint {fingerprint}"},
        # A subject is required, and a caller need not say who it is.
        subject=filled(**subject) or {"display": "The subject of the QuestionnaireResponse"},
        occurrenceDateTime=datetime.now(UTC).isoformat(timespec="seconds"),
        basis=[{"reference": f"QuestionnaireResponse/{response.id}"}] if response.id else [],
        prediction=_predictions(schema.outcome, record) if has_result else [],
        mitigation=record.get("action"),
        note=[{"text": note.strip()} for note in (*notes, *cautions(schema)) if note.strip()],
    )


def operation_outcome(status: int, message: str) -> Resource:
    """`status` is the HTTP status code."""
    code = _ISSUE_TYPES.get(status, "invalid")
    issue = {"severity": "error", "code": code, "diagnostics": message}
    return {"resourceType": "OperationOutcome", "issue": [issue]}
