"""A forecast's outcome, from what the user says of its time and status columns."""

import math
from collections.abc import Sequence

from clinrisk.base import cells
from clinrisk.base.durations import unit_named
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Cure
from clinrisk.data.infer import events as meanings
from clinrisk.data.infer.outcome import MOST_VALUES, chosen_value
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.spec import vocabulary
from clinrisk.spec.levels import is_misspelling
from clinrisk.spec.schema import TIME_TO_EVENT, Outcome
from clinrisk.tables.codebook import spellings
from clinrisk.tables.columns import codes_in


def with_follow_up(
    outcome: Outcome, time: str, start: str, horizon: float | None, unit: str | None
) -> Outcome:
    """What is not given stays as the schema has it. The column's name may give the unit."""
    if horizon is not None and not 0 < horizon < math.inf:
        raise ClinriskError(f"The horizon must be a time above 0, got {horizon:g}.")
    is_same = cells.name_key(time) == cells.name_key(outcome.follow_up)
    named = {unit_named(word) for word in vocabulary.words(time) if len(word) > 1} - {None}
    guess = "days" if start else named.pop() if len(named) == 1 else ""
    stated = (unit_named(unit) or unit.strip()) if unit else outcome.time_unit * is_same
    time_unit = stated or guess
    # The schema's horizon doesn't apply to another column in another unit.
    if outcome.follow_up and not is_same and horizon is None and time_unit != outcome.time_unit:
        outcome = outcome.changed(follow_up_needed=None, horizon="")
    return outcome.changed(
        kind=TIME_TO_EVENT,
        follow_up=time,
        follow_up_start=start,
        follow_up_needed=horizon or outcome.follow_up_needed,
        time_unit=time_unit,
        # Words for another horizon would now be untrue.
        horizon=outcome.horizon if horizon in (None, outcome.follow_up_needed) else "",
    )


def with_statuses(
    outcome: Outcome,
    profile: ColumnProfile,
    positive: Sequence[str],
    negative: Sequence[str],
    competing: Sequence[str],
) -> Outcome:
    """A value that is no event is censored. A misspelling, such as "Deid", is left unlisted."""
    if not 0 < len(profile.levels) <= MOST_VALUES:
        raise ClinriskError(
            f"The status '{profile.name}' has {profile.distinct:,} different values. It needs a "
            "few, such as Died and Alive. The follow-up time is named separately",
            Cure("time"),
            ".",
        )
    labels = profile.labels()
    given = [[chosen_value(profile, v) for v in part] for part in (positive, competing, negative)]
    chosen = [value for part in given for value in set(part)]
    if twice := {value for value in chosen if chosen.count(value) > 1}:
        raise ClinriskError(
            f"{listing(twice)} can be only one of the event, a competing event and censored."
        )

    def stated(codes: Sequence[str]) -> list[str]:
        keys = set(map(cells.key, codes_in(profile.column, codes)))
        return [
            label
            for label in labels
            if label not in chosen and keys & set(map(cells.key, spellings(profile.info, label)))
        ]

    rivals = meanings.with_other_spellings(given[1] or stated(outcome.competing), labels)
    open_values = [label for label in labels if label not in rivals + given[2]]
    events = given[0] or stated(outcome.positive)
    if not events:
        plain = [
            label for label in labels if label not in rivals and not meanings.is_not_known(label)
        ]
        is_rest = given[2] and len(open_values) == 1
        evident = meanings.evident_events(profile.name, plain)
        if vocabulary.names_survival(profile.name):
            evident = [label for label in evident if vocabulary.says_death(label)]
        events = open_values if is_rest else evident
    events = meanings.with_other_spellings([e for e in events if e in open_values], open_values)
    censored = [
        label
        for label in labels
        if label not in events + rivals
        if label in given[2] + stated(outcome.negative)
        or meanings.says_no(label)
        or not is_misspelling(label, events + rivals)
    ]
    return outcome.changed(
        column=profile.name,
        positive=profile.codes_of(events),
        competing=profile.codes_of(rivals),
        negative=profile.codes_of(censored),
        missing=profile.missing,
    )
