"""Reads each row's length of follow-up, from a column of times or from two of dates."""

import re

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.durations import DAYS_PER_UNIT
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Count, Cure, Notice, Quoted
from clinrisk.spec.schema import Outcome
from clinrisk.tables.columns import LARGEST_NUMBER, Columns, Factorized, codes_in, parse_numbers

# A time of day after the date is kept. These are tried on the date, with "/" for any separator.
DATE_FORMATS = (
    *("%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d/%b/%Y", "%d/%b/%y", "%d%b%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y"),
)
CODE_GAP = 1.25
LONGEST_LIFE_DAYS = 125 * DAYS_PER_UNIT["years"]
_CLOCK = r"[ T](\d{1,2}:\d\d(?::\d\d)?)(?:\.\d+)?(?:Z|\+00:?00)?$"


def read_times(spec: Outcome, table: pd.DataFrame, used: Array) -> Array:
    """Each row's time, or NaN where it is blank. An unreadable cell in a `used` row is refused."""
    column = Columns(table).get(spec.follow_up, "follow-up column")
    if spec.follow_up_start:
        start = Columns(table).get(spec.follow_up_start, "column of start dates")
        days = _days(pd.concat([start.astype(object), column.astype(object)]), spec, used)
        return (days[len(table) :] - days[: len(table)]) / DAYS_PER_UNIT[spec.time_unit]
    times, unreadable = parse_numbers(column, spec.follow_up_missing)
    if (unreadable := (unreadable | (times > LARGEST_NUMBER)) & used).any():
        odd = dict.fromkeys(map(cells.tidy, column[unreadable]))
        raise ClinriskError(
            f"The follow-up time '{spec.follow_up}' should hold numbers, but holds ",
            Quoted(listing(odd), "other values"),
            f" (first in row {unreadable.argmax() + 1}). Correct those cells, or declare a code "
            "for unknown",
            _missing_code(spec, next(iter(odd))),
            ". If these are end dates, also name the start dates",
            Cure("start"),
            ", which in a schema is follow_up_start.",
        )
    return times


def _missing_code(spec: Outcome, code: str | None = None) -> Cure:
    return Cure("missing", code, spec.follow_up, role="follow-up")


def odd_time_notes(spec: Outcome, times: Array) -> list[str]:
    """Warnings of a code for unknown, or of another unit."""
    longest, shorter = times.max(), times[times < times.max()].max(initial=0)
    if re.fullmatch(r"9{2,}8?|8{3,}|7{3,}", f"{longest:g}") and longest > CODE_GAP * shorter > 0:
        return [
            Notice(
                f"'{spec.follow_up}' is ",
                Quoted(f"{longest:g}", "an extreme number"),
                " in ",
                Count(int((times == longest).sum()), "row"),
                ", far beyond the rest, and was taken as a time. If it means unknown, declare it "
                "as a missing code",
                _missing_code(spec, f"{longest:g}"),
                ".",
            )
        ]
    if longest * DAYS_PER_UNIT.get(spec.time_unit, 0) > LONGEST_LIFE_DAYS:
        return [
            Notice(
                f"'{spec.follow_up}' ",
                Quoted(f"reaches {longest:g} {spec.time_unit}, which", "has a time that"),
                " is longer than a life. Check its unit.",
            )
        ]
    return []


def _days(dates: pd.Series, spec: Outcome, used: Array) -> Array:
    """Both columns as days since 1970. One format must fit them all, and give one answer."""
    distinct = Factorized.of(dates)
    blank = cells.missing_keys(codes_in(dates, spec.follow_up_missing))
    needed = np.bincount(distinct.row_codes, np.tile(used, 2), len(distinct.values)) > 0
    needed &= np.array([key not in blank for key in distinct.keys])
    texts = pd.Series(distinct.values)[needed]
    clock = texts.str.extract(_CLOCK, expand=False).fillna("0:00")
    clock = pd.to_timedelta(clock.where(clock.str.count(":") == 2, clock + ":00"))
    plain = texts.str.replace(_CLOCK, "", regex=True).str.replace(r"[-./, ]+", "/", regex=True)
    # A shorter number would be read as a date too, such as the spreadsheet's 440111.
    plain = plain.mask(plain.str.fullmatch(r"\d{1,7}"))
    readings = [pd.to_datetime(plain, format=each, errors="coerce") for each in DATE_FORMATS]
    best = min(readings, key=lambda reading: reading.isna().sum())
    names = f"'{spec.follow_up_start}' and '{spec.follow_up}'"
    if best.isna().any():
        raise ClinriskError(
            f"{names} should hold dates in one format, but hold ",
            Quoted(listing(texts[best.isna()]), "other values"),
            ". Write them as 2024-01-31, or declare a code for unknown",
            _missing_code(spec),
            ".",
        )
    for other in readings:
        if other.notna().all() and (other != best).any():
            raise ClinriskError(
                f"In {names}, a date",
                Quoted(f" such as '{texts[other != best].iloc[0]}'"),
                " could have the day or the month first. Write the dates as 2024-01-31.",
            )
    days = np.full(len(needed), np.nan)
    days[needed] = (best + clock - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
    return days[distinct.row_codes]
