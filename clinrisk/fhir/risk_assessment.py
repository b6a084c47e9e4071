"""One patient's result as a FHIR RiskAssessment, and a refusal as an OperationOutcome."""

from datetime import UTC, datetime

from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.patient_result import ADVICE_ROLES, RESULT_ROLES, PatientResult
from clinrisk.fhir.questionnaire import Resource, filled
from clinrisk.fhir.response import QuestionnaireResponse

# The definition says percentage while its examples give fractions, so each prediction says which.
PERCENTAGE = "probabilityDecimal is a percentage, from 0 to 100."
_ISSUE_TYPES = {
    401: "login",
    403: "forbidden",
    408: "timeout",
    404: "not-found",
    413: "too-long",
    429: "throttled",
    503: "transient",
}


def _predictions(patient: PatientResult) -> list[Resource]:
    """FHIR has no place here for a score or for odds, so the first note gives those."""
    outcome = patient.model.schema.outcome
    period = "over the period of the baseline risk" if outcome.case_control else outcome.period
    events = {"risk": outcome.text, "competing_risk": f"{outcome.competing_text} first"}
    return [
        {
            "outcome": {"text": ", ".join(filter(None, [event, period])).strip()},
            "probabilityDecimal": round(100 * patient.numbers[name], 6),
            "rationale": PERCENTAGE,
        }
        for name, event in events.items()
        if patient.has_result and name in patient.numbers
    ]


def risk_assessment(assessment: Assessment, response: QuestionnaireResponse) -> Resource:
    """`assessment` has one row, with the response's answers."""
    patient = PatientResult(assessment)
    notes = [
        patient.text(*RESULT_ROLES),
        patient.text(*ADVICE_ROLES),
        patient.text("answered"),
        patient.text("unchecked"),
        assessment.answers.flags()[0],
        *patient.unusual_answers,
        *assessment.cautions.all,
        assessment.identity.outdated,
    ]
    subject = response.subject.model_dump(exclude_defaults=True) if response.subject else {}
    if subject.get("reference", "").startswith("#"):
        # It points to a resource inside the response, which the assessment doesn't hold.
        del subject["reference"]
    advice = assessment.advice[0]
    is_settled = not assessment.action or bool(advice and advice.is_settled) or patient.exclusion
    is_final = is_settled and response.status in ("completed", "amended")
    # A system may show the mitigation alone.
    qualifiers = ["unchecked"] if is_settled else ["status", "ask", "unchecked"]
    return filled(
        resourceType="RiskAssessment",
        status="final" if is_final else "preliminary",
        method={"text": assessment.signature},
        # A subject is required, and a caller need not say who it is.
        subject=filled(**subject) or {"display": "The subject of the QuestionnaireResponse"},
        occurrenceDateTime=datetime.now(UTC).isoformat(timespec="seconds"),
        basis=[{"reference": f"QuestionnaireResponse/{response.id}"}] if response.id else [],
        prediction=_predictions(patient),
        mitigation=patient.text("advice", *qualifiers) if advice else "",
        note=[{"text": note.strip()} for note in notes if note.strip()],
    )


def operation_outcome(status: int, message: str) -> Resource:
    """`status` is the HTTP status code."""
    code = _ISSUE_TYPES.get(status, "invalid")
    issue = {"severity": "error", "code": code, "diagnostics": message}
    return {"resourceType": "OperationOutcome", "issue": [issue]}
