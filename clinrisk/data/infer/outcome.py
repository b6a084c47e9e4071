"""Guesses what the outcome column holds, and which value is the event."""

from collections.abc import Sequence

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Cure, Quoted
from clinrisk.data.infer import events as meanings
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.spec.schema import Outcome
from clinrisk.tables.codebook import spellings
from clinrisk.tables.columns import with_synonyms

MOST_CLASSES = 5
MOST_VALUES = 50


def infer_outcome(
    profile: ColumnProfile, positive: Sequence[str], negative: Sequence[str], *, numeric: bool
) -> Outcome:
    """Where the event can't be told, `positive` is left empty and all values are `negative`.

    An unclear value, such as "Maybe", goes in neither list, so reading the column asks about it.
    """
    name, levels = profile.name, profile.levels
    if not levels:
        raise ClinriskError(f"The outcome '{name}' is empty. Fill it in, or choose another column.")
    if numeric or (not positive and not negative and _is_score(profile)):
        if positive or negative:
            raise ClinriskError(
                "A numeric outcome has no event. Give either the event's value",
                Cure("positive"),
                " or a numeric outcome",
                Cure("numeric", True),
                ".",
            )
        return Outcome(column=name, kind="numeric", missing=profile.missing, unit=profile.unit)
    if len(levels) > MOST_VALUES:
        raise ClinriskError(
            f"The outcome '{name}' has {profile.distinct:,} different values. It needs to be a "
            "score, or to have a few values such as Yes and No. Choose another column."
        )
    events = [chosen_value(profile, value) for value in positive]
    absences = [chosen_value(profile, value) for value in negative]
    if both := set(events) & set(absences):
        raise ClinriskError(f"{listing(both)} can't be both the event and its absence. Choose one.")
    # Where codes have labels, the label carries the meaning: 0 may be Yes.
    labels = profile.labels()
    unknown = [v for v in labels if meanings.is_not_known(v) and v not in events + absences]
    known = [label for label in labels if label not in unknown]
    open_values = [label for label in known if label not in absences]
    events = meanings.with_other_spellings(events, open_values)
    if not events:
        is_rest = absences and len(open_values) == 1
        events = open_values if is_rest else meanings.evident_events(name, known)
        events = [label for label in events if label not in absences]
    plain = meanings.plain_absences(events, known) if events else known
    return Outcome(
        column=name,
        positive=profile.codes_of(events),
        negative=profile.codes_of(label for label in known if label in plain or label in absences),
        missing=(*profile.missing, *profile.codes_of(unknown)),
    )


def _is_score(profile: ColumnProfile) -> bool:
    if profile.number_share <= 0.9 or len(profile.levels) <= 2:
        return False
    # Yes and no with several missing codes are still no score.
    levels = list(profile.levels)[: MOST_VALUES + 1]
    values = [level for level in levels if not meanings.is_missing_code(level, levels)]
    return (len(values) > 3 and len(profile.levels) > MOST_CLASSES) or not profile.is_whole


def chosen_value(profile: ColumnProfile, value: str) -> str:
    levels = list(profile.levels)
    codes = [
        (code, float(n))
        for n, level in enumerate(levels)
        for code in spellings(profile.info, level)
    ]
    positions = {cells.loose_key(code): position for code, position in codes}
    positions |= {cells.key(code): position for code, position in codes}
    positions = with_synonyms(positions, [])
    position = positions.get(cells.key(value), positions.get(cells.loose_key(value)))
    if position is None:
        raise ClinriskError(
            f"The outcome '{profile.name}' never has the value '{value}'.",
            Quoted(f" Choose from {listing(levels, 12)}."),
        )
    return spellings(profile.info, levels[int(position)])[0]
