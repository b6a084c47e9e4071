"""Tells identifiers, personal details and dates from answers. A name alone is not enough."""

import re

import numpy as np
import pandas as pd

from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.spec import vocabulary
from clinrisk.tables.formats.text import ROW_NAMES

# A "study id" that this many rows share is a study's, and not a patient's.
MOST_ROWS_EACH = 200
# A registry's "sequence number" says which of a patient's few tumours a row is.
MOST_SEQUENCE_LEVELS = 20
_SEQUENCE = re.compile(r"seq|psu|(seq|sequence|serial|row|rec|interview)(no|nr|num|number)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}|\d{{4}}[-/]\d\d?[-/]\d|\d\d?[- ]?{_MONTH}[- ,]*\d\d"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?:[0-5]\d(?!\d)"
)


def is_identifier(profile: ColumnProfile) -> bool:
    name, distinct, filled = profile.name, profile.distinct, profile.filled
    if name == ROW_NAMES or profile.info.get("kind") == "patient id":
        return True
    numeric = profile.number_share == 1 and len(profile.numbers) > 0
    if vocabulary.names_patient(name):
        shared = filled > MOST_ROWS_EACH * distinct and "study" in vocabulary.words(name)
        return distinct > min(20, filled / 4) and not shared
    if numeric and not profile.is_whole:
        return False
    # A survey's SEQNO starts again in each state, so its values repeat.
    if numeric and _SEQUENCE.fullmatch("".join(vocabulary.words(name))):
        return distinct > MOST_SEQUENCE_LEVELS
    if vocabulary.names_identifier(name):
        return distinct > filled / 4
    if vocabulary.names_numbering(name) and distinct > max(20, filled / 2):
        # A "platelet number" is as varied, but has no fixed count of digits.
        low, high = profile.numbers[[0, -1]] if numeric else (np.inf, np.inf)
        if not vocabulary.names_amount(name) or low >= 1e6 or (low >= 1e4 and high < 1.5 * low):
            return True
    if distinct < max(20, (0.9 if numeric and filled >= 100 else 0.98) * filled):
        return False
    if not numeric:
        return profile.number_share < 0.5 and not any(" " in level for level in profile.levels)
    # All different and whole: a counter or a serial number, unless widely spread like a cost.
    low, high = profile.numbers[[0, -1]]
    is_serial = distinct >= 0.98 * filled and low >= 1e6 and high < 10 * low
    return not profile.unit and bool(high - low < 3 * filled or is_serial)


def is_personal_detail(profile: ColumnProfile) -> bool:
    """A `drug_name` repeats a few values, and `phone_calls` holds small numbers."""
    if not vocabulary.names_personal_detail(profile.name) or profile.distinct <= 4:
        return False
    if vocabulary.names_only_personal_detail(profile.name):
        return profile.number_share < 1 or bool(np.median(profile.numbers) >= 100)
    small_numbers = profile.number_share > 0.5 and np.median(profile.numbers) < 1e4
    return profile.distinct > profile.filled / 4 and not small_numbers


def is_date(profile: ColumnProfile) -> bool:
    dates = sum(count for level, count in profile.levels.items() if _DATE.match(level.casefold()))
    if 2 * dates > sum(profile.levels.values()):
        return True
    if pd.api.types.is_timedelta64_dtype(profile.column):
        return True
    # A spreadsheet stores a date as a count of days since 1900.
    return (
        vocabulary.names_date(profile.name)
        and profile.number_share > 0.5
        and bool(np.median(profile.numbers) > 1e4)
    )
