"""Guesses what one column is: a number, a choice, or nothing that a form should ask."""

import math
import re

import numpy as np
import pandas as pd

from clinrisk import cells
from clinrisk.data import vocabulary
from clinrisk.data.codebook import spellings
from clinrisk.data.formats.text import ROW_NAMES
from clinrisk.data.tally import MOST_LEVELS, Tally
from clinrisk.schema import Choice, Level, Number

IDENTIFIER = "an identifier"
MOST_CODES = 6
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}|\d{{4}}[-/]\d\d?[-/]\d|\d\d?[- ]?{_MONTH}[- ,]*\d\d"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d"
)


def is_identifier(tally: Tally) -> bool:
    if tally.name == ROW_NAMES or tally.info.get("kind") == "patient id":
        return True
    if vocabulary.names_identifier(tally.name):
        return tally.distinct > min(20, tally.filled / 4)
    if tally.distinct < max(20, 0.98 * tally.filled):
        return False
    if tally.number_share < 1:
        return tally.number_share < 0.5 and not any(" " in level for level in tally.levels)
    # All different and whole: a counter or a serial number, unless widely spread like a cost.
    low, high = tally.numbers[[0, -1]]
    return tally.is_whole and (high - low < 3 * tally.filled or (low >= 1e6 and high < 10 * low))


def reason_to_leave_out(tally: Tally) -> str | None:
    if reason := tally.info.get("excluded"):
        return reason
    if tally.distinct < 2:
        return "has only one value" if tally.distinct else "is empty"
    dates = sum(count for level, count in tally.levels.items() if _DATE.match(level.casefold()))
    if 2 * dates > sum(tally.levels.values()) or pd.api.types.is_timedelta64_dtype(tally.column):
        return "a date or time"
    # A spreadsheet stores a date as a count of days since 1900.
    if (
        vocabulary.names_date(tally.name)
        and tally.number_share > 0.5
        and np.median(tally.numbers) > 1e4
    ):
        return "a date or time"
    if is_identifier(tally):
        return IDENTIFIER
    if vocabulary.names_personal_detail(tally.name) and tally.distinct > 4:
        return "a name or other personal detail"
    return None


def is_number(tally: Tally) -> bool:
    if tally.info.get("kind") == "number":
        return tally.number_share > 0
    if _is_labelled(tally) or tally.number_share < 0.5:
        return False
    numeric = [level for level in tally.levels if cells.number(level) is not None]
    if tally.number_share < 1:
        # "0, 1, 2, 3+" is a scale; "12, <5, 7.1" is a measurement with an odd cell.
        odd = [level for level in tally.levels if level not in numeric]
        capped = all(re.fullmatch(r"\d+ ?(\+|or more)", level) for level in odd)
        if capped and len(numeric) <= MOST_CODES:
            return False
        if len(numeric) > 1 and all(re.match(r"[<>≤≥]", level) for level in odd):
            return True
    if len(numeric) <= 2:
        return not tally.is_whole
    if vocabulary.names_amount(tally.name) or not tally.is_whole:
        return True
    if vocabulary.names_category(tally.name):
        return len(numeric) > 100
    codes = [value for value in map(float, numeric) if value not in (77, 88, 99, 999)]
    single_digit_codes = min(codes, default=0) == 1 and max(codes) <= 9
    return (len(numeric) > MOST_CODES and not single_digit_codes) or max(codes, default=0) > 20


def _is_labelled(tally: Tally) -> bool:
    labels = tally.info.get("value_labels", {})
    known = set(map(cells.key, [*labels, *labels.values()]))
    return all(cells.key(level) in known for level in tally.levels)


def is_free_text(tally: Tally) -> bool:
    if _is_labelled(tally):
        return False
    lone = sum(count == 1 for count in tally.levels.values())
    return (
        tally.distinct > MOST_LEVELS
        or (tally.distinct > 15 and lone > tally.filled / 4)
        or (vocabulary.names_free_text(tally.name) and max(map(len, tally.levels)) > 20)
    )


def as_number(tally: Tally) -> Number:
    low, high = _plausible_range(tally)
    info, missing = tally.info, set(map(cells.key, tally.missing))
    if info.get("min", low) < info.get("max", high):
        low, high = info.get("min", low), info.get("max", high)
    recode = {
        label: value
        for code, label in info.get("value_labels", {}).items()
        if (value := cells.number(code)) is not None and cells.key(code) not in missing
    }
    return Number(
        name=tally.name,
        label=info.get("label", ""),
        section=info.get("section", ""),
        unit=info.get("unit", ""),
        min=low,
        max=high,
        integer=tally.is_whole,
        missing=tally.missing,
        recode=recode,
    )


def _plausible_range(tally: Tally) -> tuple[float, float]:
    """Generous round limits: they catch a wrong unit, and reveal nobody's exact value."""
    values = tally.numbers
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


def as_choice(tally: Tally) -> Choice:
    labels, column = tally.info.get("value_labels", {}), tally.column
    by_label = {spellings(tally.info, level)[0]: level for level in tally.levels}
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
        name=tally.name,
        label=tally.info.get("label", ""),
        section=tally.info.get("section", ""),
        levels=tuple(levels),
        missing=tally.missing,
    )
