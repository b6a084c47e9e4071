"""Guesses what the outcome column holds, and which value is the event."""

from collections.abc import Sequence

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.data.columns import with_synonyms
from clinrisk.data.infer import vocabulary
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.spec.schema import Outcome
from clinrisk.tables.codebook import spellings

MOST_CLASSES = 5
MOST_VALUES = 50


def infer_outcome(
    profile: ColumnProfile, positive: Sequence[str] = (), *, numeric: bool = False
) -> Outcome:
    """Where the event can't be told, `positive` is left empty and all values are `negative`."""
    name, levels = profile.name, vocabulary.in_order(list(profile.levels))
    if not levels:
        raise ClinriskError(f"The outcome '{name}' is empty. Fill it in, or choose another column.")
    numbers = profile.number_share > 0.9 and len(levels) > 2
    if numeric or (
        numbers and not positive and (len(levels) > MOST_CLASSES or not profile.is_whole)
    ):
        if positive:
            raise ClinriskError("A numeric outcome has no event. Give --positive or --numeric.")
        return Outcome(column=name, kind="numeric", missing=profile.missing)
    if len(levels) > MOST_VALUES:
        raise ClinriskError(
            f"The outcome '{name}' has {profile.distinct:,} different values. It needs to be a "
            "score, or to have a few values such as Yes and No. Choose another column."
        )
    events = [_chosen(profile, value) for value in positive] or _evident_event(profile, levels)

    def codes(chosen: list[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(c for level in chosen for c in spellings(profile.info, level)))

    others = [level for level in levels if level not in events]
    return Outcome(
        column=name, positive=codes(events), negative=codes(others), missing=profile.missing
    )


def _chosen(profile: ColumnProfile, value: str) -> str:
    levels = list(profile.levels)
    positions = {
        cells.key(code): float(position)
        for position, level in enumerate(levels)
        for code in spellings(profile.info, level)
    }
    position = with_synonyms(positions, []).get(cells.key(value))
    if position is None:
        raise ClinriskError(
            f"The outcome '{profile.name}' never has the value '{value}'. "
            f"Choose the event from {listing(levels, 12)}."
        )
    return levels[int(position)]


def _evident_event(profile: ColumnProfile, levels: list[str]) -> list[str]:
    meaning = {level: cells.key(spellings(profile.info, level)[0]) for level in levels}
    events = [level for level in levels if meaning[level] in vocabulary.EVENTS | {"1"}]
    others = [level for level in levels if meaning[level] in vocabulary.NON_EVENTS | {"0"}]
    return events if len(levels) == 2 and len(events) == len(others) == 1 else []
