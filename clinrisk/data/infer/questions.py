"""Guesses what one column is: a number, a choice, or nothing that a form should ask."""

import math
import re

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.data.infer import vocabulary
from clinrisk.data.infer.profile import MOST_LEVELS, ColumnProfile
from clinrisk.spec.schema import Choice, Level, Number
from clinrisk.tables.codebook import spellings
from clinrisk.tables.formats.text import ROW_NAMES

IDENTIFIER = "an identifier"
MOST_CODES = 6
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}|\d{{4}}[-/]\d\d?[-/]\d|\d\d?[- ]?{_MONTH}[- ,]*\d\d"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d"
)


def is_identifier(profile: ColumnProfile) -> bool:
    if profile.name == ROW_NAMES or profile.info.get("kind") == "patient id":
        return True
    if vocabulary.names_identifier(profile.name):
        return profile.distinct > min(20, profile.filled / 4)
    if profile.distinct < max(20, 0.98 * profile.filled):
        return False
    if profile.number_share < 1:
        return profile.number_share < 0.5 and not any(" " in level for level in profile.levels)
    # All different and whole: a counter or a serial number, unless widely spread like a cost.
    low, high = profile.numbers[[0, -1]]
    return profile.is_whole and (
        high - low < 3 * profile.filled or (low >= 1e6 and high < 10 * low)
    )


def reason_to_leave_out(profile: ColumnProfile) -> str | None:
    if reason := profile.info.get("excluded"):
        return reason
    if profile.distinct < 2:
        return "has only one value" if profile.distinct else "is empty"
    dates = sum(count for level, count in profile.levels.items() if _DATE.match(level.casefold()))
    is_duration = pd.api.types.is_timedelta64_dtype(profile.column)
    if 2 * dates > sum(profile.levels.values()) or is_duration:
        return "a date or time"
    # A spreadsheet stores a date as a count of days since 1900.
    if (
        vocabulary.names_date(profile.name)
        and profile.number_share > 0.5
        and np.median(profile.numbers) > 1e4
    ):
        return "a date or time"
    if is_identifier(profile):
        return IDENTIFIER
    if vocabulary.names_personal_detail(profile.name) and profile.distinct > 4:
        return "a name or other personal detail"
    return None


def is_number(profile: ColumnProfile) -> bool:
    if profile.info.get("kind") == "number":
        return profile.number_share > 0
    if _is_labelled(profile) or profile.number_share < 0.5:
        return False
    numeric = [level for level in profile.levels if cells.number(level) is not None]
    if profile.number_share < 1:
        # "0, 1, 2, 3+" is ordinal; "12, <5, 7.1" is a measurement with a detection limit.
        odd = [level for level in profile.levels if level not in numeric]
        top_coded = all(re.fullmatch(r"\d+ ?(\+|or more)", level) for level in odd)
        if top_coded and len(numeric) <= MOST_CODES:
            return False
        if len(numeric) > 1 and all(re.match(r"[<>≤≥]", level) for level in odd):
            return True
    if len(numeric) <= 2:
        return not profile.is_whole
    if vocabulary.names_amount(profile.name) or not profile.is_whole:
        return True
    if vocabulary.names_category(profile.name):
        return len(numeric) > 100
    codes = [value for value in map(float, numeric) if value not in (77, 88, 99, 999)]
    single_digit_codes = min(codes, default=0) == 1 and max(codes) <= 9
    return (len(numeric) > MOST_CODES and not single_digit_codes) or max(codes, default=0) > 20


def _is_labelled(profile: ColumnProfile) -> bool:
    labels = profile.info.get("value_labels", {})
    known = set(map(cells.key, [*labels, *labels.values()]))
    return all(cells.key(level) in known for level in profile.levels)


def is_free_text(profile: ColumnProfile) -> bool:
    if _is_labelled(profile):
        return False
    singletons = sum(count == 1 for count in profile.levels.values())
    return (
        profile.distinct > MOST_LEVELS
        or (profile.distinct > 15 and singletons > profile.filled / 4)
        or (vocabulary.names_free_text(profile.name) and max(map(len, profile.levels)) > 20)
    )


def as_number(profile: ColumnProfile) -> Number:
    low, high = _plausible_range(profile)
    info, missing = profile.info, set(map(cells.key, profile.missing))
    if info.get("min", low) < info.get("max", high):
        low, high = info.get("min", low), info.get("max", high)
    recode = {
        label: value
        for code, label in info.get("value_labels", {}).items()
        if (value := cells.number(code)) is not None and cells.key(code) not in missing
    }
    return Number(
        name=profile.name,
        label=info.get("label", ""),
        section=info.get("section", ""),
        unit=info.get("unit", ""),
        min=low,
        max=high,
        integer=profile.is_whole,
        missing=profile.missing,
        recode=recode,
    )


def _plausible_range(profile: ColumnProfile) -> tuple[float, float]:
    """Generous round limits: they catch a wrong unit, and reveal nobody's exact value."""
    values = profile.numbers
    if not len(values):
        return 0.0, 1.0
    trimmed = min(max(2, len(values) // 200), (len(values) - 1) // 2)
    low, high = values[trimmed], values[-1 - trimmed]
    if high == low:
        low, high = values[0], values[-1]
    span = (high - low) or abs(high) or 1.0
    # A skewed measurement has a long true tail. Only values far beyond it are taken as errors.
    tail = values[(values > low - 20 * span) & (values < high + 20 * span)]
    low, high = min(low - span, tail[0] - span / 4), max(high + span, tail[-1] + span / 4)
    step = 10.0 ** math.floor(math.log10(span))
    low, high = np.floor(low / step) * step, np.ceil(high / step) * step
    return float(f"{max(low, 0) if tail[0] >= 0 else low:.12g}"), float(f"{high:.12g}")


def as_choice(profile: ColumnProfile) -> Choice:
    labels, column = profile.info.get("value_labels", {}), profile.column
    by_label = {spellings(profile.info, level)[0]: level for level in profile.levels}
    declared = list(labels.values())
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        declared = [cells.tidy(category) for category in column.cat.categories]
    ordered = [label for label in dict.fromkeys(declared) if label in by_label]
    ordered += vocabulary.in_order([label for label in by_label if label not in ordered])
    levels = []
    for label in ordered:
        shared = [code for code, text in labels.items() if text == label]
        # The file's own spelling comes first, so that tables written back keep it.
        codes = tuple(dict.fromkeys([by_label[label], *shared])) if shared else ()
        levels.append(Level(label=label, codes=codes))
    return Choice(
        name=profile.name,
        label=profile.info.get("label", ""),
        section=profile.info.get("section", ""),
        levels=tuple(levels),
        missing=profile.missing,
    )
