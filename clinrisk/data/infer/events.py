"""What the values of an outcome plainly mean. Whatever is not plain is left for the user to say."""

import re

from clinrisk.base import cells
from clinrisk.data.checks.missing_codes import USUAL_CODES
from clinrisk.spec import vocabulary
from clinrisk.spec.levels import is_misspelling

_YES = cells.YES | {"1", "t", "si", "sim", "oui", "ja"}
_EVENTS = _YES | {"case", "dead", "died", "death", "deceased", "pos", "positive", "present", "+"}
_EVENTS |= {"event", "malignant", "abnormal"}
_NON_EVENTS = cells.NO | {"0", "f", "nao", "non", "nein", "nee", "nej", "control", "alive", "-"}
_NON_EVENTS |= {"survived", "living", "neg", "negative", "absent", "no event", "none", "benign"}
_NON_EVENTS |= {"normal", "healthy"}
_NOT_KNOWN = re.compile(
    r"(lost|loss)( to (follow.?up|f.?u))?|ltfu?|withdr[ae]wn?( consent)?|consent withdrawn|pending"
    r"|drop(ped)?.?out|not (done|assessed|evaluable|evaluated|tested|available|reported|sure)"
    r"|indeterminate|inconclusive|unsure|no data|no (answer|response recorded|follow.?up)"
)
_DOUBTFUL = re.compile(
    r"\b(lost|unknown|unclear|uncertain|undetermined|equivocal|possible|probable|suspected|maybe"
    r"|transferred|moved|withdr\w+|declined|refused|missing|awaiting|censored|excluded|n/a|tb[cd])\b"
    r"|\?"
)


def is_not_known(value: str) -> bool:
    return bool(_NOT_KNOWN.fullmatch(cells.loose_key(value)))


def is_missing_code(value: str, values: list[str]) -> bool:
    """A customary code such as 9 or -99, which doesn't continue the other numbers."""
    number = cells.number(value)
    if number is None or number not in (8, *USUAL_CODES):
        return False
    numbers = set(map(cells.number, values))
    return not {number - 1, number - 2, number - 3} <= numbers or not 0 < number < 10


def evident_events(name: str, values: list[str]) -> list[str]:
    """The values that are the event, if every value is plainly that or its absence."""
    if vocabulary.names_censoring(name):
        return []
    events = [value for value in values if cells.loose_key(value) in _EVENTS]
    others = [value for value in values if cells.loose_key(value) in _NON_EVENTS]
    is_pair = len(values) == 2 or {cells.loose_key(event) for event in events} <= _YES
    return events if events and others and is_pair and len(events + others) == len(values) else []


def with_other_spellings(chosen: list[str], values: list[str]) -> list[str]:
    """The chosen values, and those that differ from one only as Si, Sí and Yes do."""
    keys = set(map(cells.loose_key, chosen))
    keys |= _YES - {"1", "t"} if keys & (_YES - {"1", "t"}) else set()
    return list(dict.fromkeys([*chosen, *(v for v in values if cells.loose_key(v) in keys)]))


def plain_absences(events: list[str], values: list[str]) -> list[str]:
    """Of the values that are not the event, those that can only mean its absence."""
    others = [value for value in values if value not in events]
    if len(others) == 1:
        return others
    event_keys = set(map(cells.loose_key, events))
    absences = [value for value in others if says_no(value)]
    # With yes, 1 or dead as the event, the column answers one question, and a third value is odd.
    if event_keys <= _EVENTS:
        return absences
    others = [
        value
        for value in others
        if not is_missing_code(value, values)
        and not _DOUBTFUL.search(cells.loose_key(value))
        and (value in absences or not is_misspelling(value, events))
    ]
    if not absences or vocabulary.is_scale(others) or all(map(_is_number, others)):
        return others
    # Beside "Alive", "Other death" says that it isn't the event, but "Hospice" doesn't.
    return [v for v in others if v in absences or cells.key(v).startswith("other")]


def says_censored(value: str) -> bool:
    return cells.loose_key(value) in {*_NON_EVENTS, "censored"}


def says_no(value: str) -> bool:
    key = cells.loose_key(value)
    return key in _NON_EVENTS or bool(re.match(r"(no|not|non|never|without)\b", key))


def _is_number(value: str) -> bool:
    return cells.number(value) is not None
