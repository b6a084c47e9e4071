"""A forecast's outcome, from what the user says of its time and status columns."""

import math
from collections.abc import Sequence

import pandas as pd

from clinrisk.base import cells
from clinrisk.base.durations import DAYS_PER_UNIT, unit_named
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Cure
from clinrisk.data.infer import events as meanings
from clinrisk.data.infer.outcome import MOST_VALUES, chosen_value
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.spec import vocabulary
from clinrisk.spec.levels import is_misspelling
from clinrisk.spec.schema import TIME_TO_EVENT, Outcome
from clinrisk.tables.amounts import own_unit
from clinrisk.tables.codebook import spellings
from clinrisk.tables.columns import codes_in


def with_follow_up(
    outcome: Outcome, column: pd.Series, start: str, horizon: float | None, unit: str | None
) -> Outcome:
    """What is not given stays as the schema has it. The name or the cells may give the unit."""
    if horizon is not None and not 0 < horizon < math.inf:
        raise ClinriskError(f"The horizon must be a time above 0, got {horizon:g}.")
    time, period = str(column.name), outcome.period
    is_same = cells.name_key(time) == cells.name_key(outcome.follow_up)
    stated = (unit_named(unit) or unit.strip()) if unit else outcome.time_unit * is_same
    time_unit = stated or ("days" if start else written_unit(column))
    if horizon is None and outcome.follow_up_needed and time_unit != outcome.time_unit:
        # The schema's advice and wording are for its period, so 120 months become 521.8 weeks.
        if outcome.time_unit in DAYS_PER_UNIT and time_unit in DAYS_PER_UNIT:
            ratio = DAYS_PER_UNIT[outcome.time_unit] / DAYS_PER_UNIT[time_unit]
            outcome = outcome.changed(follow_up_needed=round(outcome.follow_up_needed * ratio, 6))
        elif not is_same:
            outcome = outcome.changed(follow_up_needed=None, horizon="")
    timed = outcome.changed(
        kind=TIME_TO_EVENT,
        follow_up=time,
        follow_up_start=start,
        follow_up_needed=horizon or outcome.follow_up_needed,
        time_unit=time_unit,
        # Words for another horizon would now be untrue.
        horizon=outcome.horizon if horizon in (None, outcome.follow_up_needed) else "",
    )
    # So would a threshold for another period.
    is_restated = outcome.time_unit or timed.follow_up_needed != outcome.follow_up_needed
    is_moved = outcome.follow_up_needed and is_restated and timed.period != period
    return timed.changed(action=None) if is_moved else timed


def written_unit(column: pd.Series) -> str:
    named = vocabulary.time_units_in(str(column.name))
    return named.pop() if len(named) == 1 else own_unit(column)


def with_statuses(
    outcome: Outcome,
    profile: ColumnProfile,
    positive: Sequence[str],
    negative: Sequence[str],
    competing: Sequence[str],
) -> Outcome:
    """The only value that is no event is censored, and so is a plain word such as "Alive".

    Any other value, such as "Lost", is left unlisted, so that reading the column asks about it.
    """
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
    others = [label for label in labels if label not in events + rivals]
    censored = [
        label
        for label in others
        if label in given[2] + stated(outcome.negative)
        or meanings.says_censored(label)
        or not events
        or (len(others) == 1 and not is_misspelling(label, events + rivals))
    ]
    return outcome.changed(
        column=profile.name,
        positive=profile.codes_of(events),
        competing=profile.codes_of(rivals),
        negative=profile.codes_of(censored),
        missing=profile.missing,
    )
