"""Reads each row's length of follow-up, from a column of times or from two of dates."""

import re
from datetime import date

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.durations import DAYS_PER_UNIT
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Count, Cure, Notice, Quoted
from clinrisk.spec.schema import Outcome
from clinrisk.tables.amounts import AmountReader, Amounts
from clinrisk.tables.columns import LARGEST_NUMBER, Columns
from clinrisk.tables.dates import day_number, placeholder_error, read_dates

CODE_GAP = 1.25
LONGEST_LIFE_DAYS = 125 * DAYS_PER_UNIT["years"]
ROLE = "follow-up"


def read_times(spec: Outcome, table: pd.DataFrame, used: Array) -> Array:
    """Shape (2, rows): each row's follow-up time and its entry time, or NaN where one is blank.

    An unreadable cell in a `used` row is refused.
    """
    names = list(filter(None, [spec.follow_up, spec.entry]))
    if spec.follow_up_start:
        times = _since_start(spec, table, names, used)
    else:
        times = [_lengths(spec, table, name, used) for name in names]
    _refuse_impossible(spec, times[0][used & ~np.isnan(times[0])])
    # Whoever was observed before time 0 is at risk from the start.
    return np.array([times[0], times[1].clip(min=0) if spec.entry else np.zeros(len(table))])


def time_amounts(spec: Outcome, table: pd.DataFrame, name: str = "") -> Amounts:
    role = "column of entry times" if name and name == spec.entry else "follow-up column"
    column = Columns(table).get(name or spec.follow_up, role)
    return AmountReader(spec.time_unit, missing=spec.follow_up_missing).read(column)


def _lengths(spec: Outcome, table: pd.DataFrame, name: str, used: Array) -> Array:
    amounts = time_amounts(spec, table, name)
    times = amounts.inside_limits
    if (unreadable := (amounts.unreadable | (times > LARGEST_NUMBER)) & used).any():
        unit = f" of {spec.time_unit}" if spec.time_unit else ""
        raise ClinriskError(
            f"The {'entry' if name == spec.entry else 'follow-up'} time '{name}' should hold "
            f"numbers{unit}, but holds ",
            amounts.quoted(unreadable),
            ". If these are dates, also name the start dates",
            Cure("start"),
            ", which in a schema is follow_up_start. Otherwise correct those cells, ",
            "" if unit else Notice("give the unit of the plain numbers", Cure("time_unit"), ", "),
            "or declare a code for unknown",
            Cure("missing", amounts.written(unreadable)[0], name, ROLE),
            ".",
        )
    return times


def _missing_code(spec: Outcome, code: str | None = None) -> Cure:
    return Cure("missing", code, spec.follow_up, ROLE)


def _since_start(spec: Outcome, table: pd.DataFrame, names: list[str], used: Array) -> list[Array]:
    names = [spec.follow_up_start, *names]
    columns = [Columns(table).get(name, "column of dates") for name in names]
    start, *ends = read_dates(columns, spec.follow_up_missing, used, ROLE)
    # A day's grace allows for time zones. Some data sets move all dates forward, to hide them.
    tomorrow = day_number(date.today()) + 1
    is_past = (start.days[used] <= tomorrow).sum() > 9 * (start.days[used] > tomorrow).sum()
    for name, dates in zip(names, (start, *ends), strict=True):
        if is_past and (future := used & (dates.days > tomorrow)).any():
            text = dates.texts[future][dates.days[future].argmax()]
            raise placeholder_error(name, text, "is in the future", ROLE)
    unit = DAYS_PER_UNIT[spec.time_unit]
    return [(end.days - start.days + (end.clock - start.clock)) / unit for end in ends]


def _refuse_impossible(spec: Outcome, times: Array) -> None:
    if (longest := times.max(initial=0)) * DAYS_PER_UNIT.get(
        spec.time_unit, 0
    ) <= LONGEST_LIFE_DAYS:
        return
    cures: list[str | Cure] = ["Correct the dates."]
    if not spec.follow_up_start:
        cures = ["Give the times' true unit", Cure("time_unit"), ", or declare a code for unknown"]
        cures += [_missing_code(spec, f"{longest:g}" if _is_code(times) else None), "."]
    raise ClinriskError(
        f"The follow-up in '{spec.follow_up}' ",
        Quoted(f"reaches {longest:g} {spec.time_unit}, which", "has a time that"),
        " is longer than a life. ",
        *cures,
    )


def _is_code(times: Array) -> bool:
    """Whether the longest time is like 9999, and far beyond the rest."""
    longest, shorter = times.max(), times[times < times.max()].max(initial=0)
    is_nines = re.fullmatch(r"9{2,}8?|8{3,}|7{3,}", f"{longest:g}")
    return bool(is_nines and longest > CODE_GAP * shorter > 0)


def odd_time_notes(spec: Outcome, table: pd.DataFrame, times: Array, kept: Array) -> list[str]:
    """Warnings of a code for unknown, and of times that were read at a limit."""
    notes: list[str] = []
    if spec.follow_up_start:
        return notes
    if _is_code(times[kept]):
        longest = times[kept].max()
        notes.append(
            Notice(
                f"'{spec.follow_up}' is ",
                Quoted(f"{longest:g}", "an extreme number"),
                " in ",
                Count(int((times[kept] == longest).sum()), "row"),
                ", far beyond the rest, and was taken as a time. If it means unknown, declare it "
                "as a missing code",
                _missing_code(spec, f"{longest:g}"),
                ".",
            )
        )
    return notes + time_amounts(spec, table).limit_notes(spec.follow_up, kept)
