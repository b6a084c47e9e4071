"""Finds the columns that may hold sampling weights or entry times, which only the user can settle.

Such a column is left out with a reason from `UNSETTLED`. That reason stops training, and it is
saved with the schema, so writing a guessed schema out and reading it in again settles nothing.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure
from clinrisk.data.headers import Headers
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.outcomes.follow_up import read_times
from clinrisk.spec import design_names as names
from clinrisk.spec.schema import Outcome, Schema
from clinrisk.spec.vocabulary import time_units_in, words
from clinrisk.tables.amounts import AmountReader, with_unit
from clinrisk.tables.codebook import column_info
from clinrisk.tables.columns import Columns
from clinrisk.tables.dates import read_dates

# Given in place of a column's name, it means no weights or no entry times.
NONE = "none"
# Each of these has a reason for leaving a column out, by the option that would name the column.
ROLES = {"weight": "the sampling weight", "entry": "the entry time"}
UNSETTLED = {
    "weight": "looks like a sampling weight, and nobody has said what it is",
    "entry": "looks like an entry time, and nobody has said what it is",
}
UNUSED = {"weight": "not used as a sampling weight", "entry": "not used as an entry time"}
ABSENT = {
    "weight": "the schema's sampling weight, which this file lacks",
    "entry": "the schema's entry time, which this file lacks",
}
MOST_STRATA = 10
# A few rows may have a slip, in a column whose name leaves no doubt.
SHARE_IN_ORDER = 0.9


def named_column(table: pd.DataFrame, given: str, option: str) -> str:
    """The column that the option "weight" or "entry" names, or "" for none."""
    columns = Columns(table)
    if not given or (given.casefold() == NONE and given not in columns):
        return ""
    role = "column of weights" if option == "weight" else "column of entry times"
    return str(columns.get(given, role).name)


def with_entry(outcome: Outcome, name: str, time_unit: str) -> Outcome:
    """`time_unit` is that of the file's follow-up times, in which entry times are read too."""
    if name and not outcome.is_forecast:
        raise ClinriskError(
            "An entry time belongs to a forecast, with each patient's follow-up time",
            Cure("time"),
            f". Without that, leave out the entry time '{name}'.",
        )
    if (unit := _other_unit(name, time_unit)) and not outcome.follow_up_start:
        raise ClinriskError(
            f"By its name '{name}' is in {unit}, and the follow-up is in {time_unit}. Put "
            "both in the same unit, and rename the column."
        )
    return outcome.changed(entry=name)


def _other_unit(name: str, time_unit: str) -> str:
    """The unit in a column's name, if that is not the follow-up's unit."""
    units = time_units_in(name)
    return min(units) if units and time_unit and time_unit not in units else ""


def design_columns(schema: Schema) -> dict[str, str]:
    """The schema's columns of weights and entry times, by the option that names each."""
    columns = {"weight": schema.weight, "entry": schema.outcome.entry}
    return {option: name for option, name in columns.items() if name}


def without_absent(schema: Schema, table: pd.DataFrame) -> Schema:
    """The schema, less the columns of weights and entry times that this table lacks."""
    if not (own := design_columns(schema)):
        return schema
    columns = Columns(Headers(schema).named(table))
    if not (absent := {option: name for option, name in own.items() if name not in columns}):
        return schema
    return schema.changed(
        weight="" if "weight" in absent else schema.weight,
        outcome=schema.outcome.changed(entry="") if "entry" in absent else schema.outcome,
        excluded=schema.excluded | {name: ABSENT[option] for option, name in absent.items()},
    )


def reopened(schema: Schema) -> Schema:
    """The schema without what an earlier file lacked or left unsettled."""
    passing = {*ABSENT.values(), *UNSETTLED.values()}
    excluded = {name: why for name, why in schema.excluded.items() if why not in passing}
    return schema if excluded == schema.excluded else schema.changed(excluded=excluded)


def unmentioned(schema: Schema, table: pd.DataFrame) -> list[str]:
    """The table's columns of which the schema says nothing."""
    said = set(map(cells.name_key, [*schema.columns, *schema.excluded]))
    match = Headers(schema).match(table)
    return [n for n in map(str, table.columns) if cells.name_key(match.column_for(n)) not in said]


def lookalikes(
    table: pd.DataFrame, candidates: Iterable[str], outcome: Outcome, weight: str
) -> dict[str, str]:
    """The option that each of these columns seems to be for, unless that option has its column."""
    columns, outcome, options = Columns(table), outcome.as_forecast(), {}
    for name in candidates:
        info = column_info(table, name)
        if not weight and _is_weight(ColumnProfile(name, columns.get(name), info)):
            options[name] = "weight"
        elif outcome.is_forecast and not outcome.entry and _is_entry(table, name, outcome):
            options[name] = "entry"
    return options


def _is_weight(profile: ColumnProfile) -> bool:
    is_named = any(map(names.names_sampling_weight, (profile.name, profile.info.get("label", ""))))
    if not (is_named or names.names_some_weight(profile.name)):
        return False
    if profile.distinct < 2 or profile.number_share < 0.9 or profile.unit:
        return False
    values = AmountReader().read(profile.column).values
    # A standardized body weight is often negative, and a sampling weight never is.
    values = values[:0] if (values < 0).mean() > 0.1 else values[values > 0]
    return is_named or (len(values) > 0 and _is_unlike_body_weights(values))


def _is_unlike_body_weights(values: Array) -> bool:
    """Newborns weigh about 3 kg or 3,000 g, and adults 70 kg or 150 lb."""
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
    distinct = np.unique(values)
    if len(distinct) <= MOST_STRATA and len(values) >= 5 * len(distinct) and distinct[0] < 2:
        # A weight for each stratum, as in a case-cohort study. 1, 2 and 3 are a choice's codes.
        codes = distinct[~np.isin(distinct, (7, 8, 9, 77, 88, 99))]
        is_rounded = len(codes) > 3 and np.allclose(np.diff(codes, 2), 0)
        return not (is_rounded or np.array_equal(codes, np.arange(len(codes)) + 1))
    is_normalized = abs(values.mean() - 1) < 0.01
    is_inverse_probability = low < 1.5 and np.quantile(values, 0.95) > 6
    is_in_grams = low >= 300 and high <= 6_500
    counts_people = median > 300 and high > 2.5 * low and not is_in_grams
    return bool(is_normalized or is_inverse_probability or counts_people)


def _is_later_date(table: pd.DataFrame, name: str) -> bool:
    """Whether a column of dates follows a date of diagnosis, from which follow-up may count."""
    columns, everyone = Columns(table), np.ones(len(table), dtype=bool)
    origins = [str(n) for n in table.columns if {"dx", "diagnosis", "onset"} & set(words(str(n)))]
    for origin in origins:
        with suppress(ClinriskError):
            first, second = read_dates([columns.get(origin), columns.get(name)], (), everyone)
            if (second.days > first.days).mean() > 0.1:
                return True
    return False


def _is_entry(table: pd.DataFrame, name: str, outcome: Outcome) -> bool:
    if not names.may_name_entry(name):
        return False
    if not outcome.follow_up_start and _is_later_date(table, name):
        return True
    if (unit := _other_unit(name, outcome.time_unit)) and "age" not in words(name):
        table = table.assign(**{name: with_unit(Columns(table).get(name), unit, ())})
    try:
        times, entries = read_times(outcome.changed(entry=name), table, np.zeros(len(table), bool))
    except ClinriskError:
        return False
    known = (times >= 0) & ~np.isnan(entries)
    times, entries = times[known], entries[known]
    # Nobody enters late, or the column holds a choice's codes, or calendar years.
    is_code = np.isin(entries, (0, 1, 2)).all() and not names.names_entry(name)
    if np.isin(entries, (0, 1)).all() or is_code or ((entries > 1900) & (entries < 2100)).all():
        return False
    in_order = (entries <= times).mean()
    if "age" in words(name) and "age" not in words(outcome.follow_up):
        # An age at entry is an ordinary answer, unless the follow-up time is an age as well.
        return bool(in_order == 1 and times.max() < 125 and times.min() < entries.max())
    is_plain = names.names_entry(name) or "age" in words(name)
    return bool(in_order >= (SHARE_IN_ORDER if is_plain else 1))
