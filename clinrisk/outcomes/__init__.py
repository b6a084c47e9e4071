"""The types of outcome. Code elsewhere calls a type's methods, and doesn't ask which it has."""

from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.score import Score
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.schema import TIME_TO_EVENT, Outcome

OUTCOME_TYPES: dict[str, type[OutcomeType]] = {
    "binary": Binary,
    "numeric": Score,
    TIME_TO_EVENT: TimeToEvent,
}


def outcome_type_of(outcome: Outcome) -> OutcomeType:
    return (CaseControl if outcome.case_control else OUTCOME_TYPES[outcome.kind])(outcome)
