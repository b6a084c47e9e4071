"""Guesses what one column is: a number, a choice, or nothing that a form should ask."""

import re

import pandas as pd

from clinrisk.base import cells
from clinrisk.data.infer import identifiers, pooling
from clinrisk.data.infer.profile import MOST_LEVELS, ColumnProfile
from clinrisk.data.infer.ranges import possible_range
from clinrisk.spec import vocabulary
from clinrisk.spec.schema import Choice, Level, Number
from clinrisk.tables.codebook import spellings

IDENTIFIER = "an identifier"
FREE_TEXT = "free text, or too many different values"
MOST_CODES = 6
# ICD-9 with its V and E codes, ICD-10, CPT, ATC and the like.
_CODE = re.compile(r"[a-z]?\d+([a-z]{0,2}\d*)(\.[a-z\d]+)?")
_LETTERED_CODE = re.compile(r"[a-z]\d\d[a-z\d.]*")
_PAIR = re.compile(r"\d{2,3}(\.\d)? ?/ ?\d{2,3}(\.\d)?( ?mm ?hg)?")


def reason_to_leave_out(profile: ColumnProfile) -> str | None:
    if reason := profile.info.get("excluded"):
        return reason
    if profile.distinct < 2:
        return "has only one value" if profile.distinct else "is empty"
    if identifiers.is_date(profile):
        return "a date or time"
    # A few such pairs are a scale, as visual acuity is.
    if profile.distinct > pooling.SHORT_LIST and _share(profile.levels, _PAIR) > 0.5:
        return "two numbers in one cell, as in 120/80: split it into two columns to use it"
    if identifiers.is_identifier(profile):
        return IDENTIFIER
    if identifiers.is_personal_detail(profile):
        return "a name or other personal detail"
    return None


def _share(counts: dict[str, int], pattern: re.Pattern[str]) -> float:
    matching = sum(count for text, count in counts.items() if pattern.fullmatch(text.casefold()))
    return matching / max(1, sum(counts.values()))


def holds_codes(profile: ColumnProfile) -> bool:
    """Whether the cells are codes, such as diagnoses or wards, whose size means nothing."""
    written = profile.written_levels
    if profile.info.get("kind") == "number" or profile.unit or _share(written, _CODE) < 0.9:
        return False
    named = vocabulary.names_identifier(profile.name) and profile.is_whole
    if named or vocabulary.names_code(profile.name):
        return True
    if vocabulary.names_amount(profile.name):
        return False
    # Two digits may be a padded month or count, but nobody measures 038.9.
    padded = sum(bool(re.match(r"0\d\d", text)) for text in written)
    lettered = sum(bool(_LETTERED_CODE.fullmatch(text.casefold())) for text in written)
    return padded > 1 or (lettered > 1 and _share(written, _LETTERED_CODE) > 0.005)


def is_number(profile: ColumnProfile) -> bool:
    if profile.info.get("kind") == "number":
        return profile.number_share > 0
    if _is_labelled(profile) or profile.number_share < 0.5 or holds_codes(profile):
        return False
    bare = [x for x in profile.levels if cells.number(x) is not None]
    if odd := profile.levels.keys() - set(bare):
        # "0, 1, 2, 3+" is ordinal; "12, <5, 7.1" is a measurement with a detection limit.
        top_coded = all(re.fullmatch(r"\d+ ?(\+|or more)", level) for level in odd)
        if top_coded and len(bare) <= MOST_CODES:
            return False
        if len(bare) > 1 and all(re.match(r"[<>≤≥]", level) for level in odd):
            return True
        if not bare or profile.unit:
            # "<1 year, 1-5 years, >5 years" are bands, and a few doses are a choice.
            return len(profile.numeric_levels) > MOST_CODES
    if len(bare) <= 2:
        return not profile.is_whole
    if vocabulary.names_amount(profile.name) or not profile.is_whole or profile.unit:
        return True
    if vocabulary.names_category(profile.name):
        return len(bare) > 100
    codes = [x for x in map(cells.number, bare) if x is not None and x not in (77, 88, 99, 999)]
    single_digit_codes = min(codes, default=0) == 1 and max(codes) <= 9
    return (len(bare) > MOST_CODES and not single_digit_codes) or max(codes, default=0) > 20


def _is_labelled(profile: ColumnProfile) -> bool:
    labels = profile.info.get("value_labels", {})
    known = set(map(cells.key, [*labels, *labels.values()]))
    return all(cells.key(level) in known for level in profile.levels)


def is_free_text(profile: ColumnProfile) -> bool:
    if _is_labelled(profile) or holds_codes(profile):
        return False
    counts = [n for level, n in profile.levels.items() if not pooling.is_own_words(level)]
    singletons = counts.count(1) + profile.distinct - len(profile.levels)
    covered = sum(sorted(counts)[-pooling.MOST_KEPT :])
    return (
        (profile.distinct > MOST_LEVELS and covered < profile.filled / 2)
        or (profile.distinct > 15 and singletons > profile.filled / 4)
        or (vocabulary.names_free_text(profile.name) and max(map(len, profile.levels)) > 20)
    )


def as_number(profile: ColumnProfile) -> Number:
    low, high = possible_range(profile)
    info, missing = profile.info, set(map(cells.key, profile.missing))
    recode = {
        label: value
        for code, label in info.get("value_labels", {}).items()
        if (value := cells.number(code)) is not None and cells.key(code) not in missing
    }
    return Number(
        name=profile.name,
        label=info.get("label", ""),
        section=info.get("section", ""),
        unit=profile.unit,
        min=low,
        max=high,
        integer=profile.is_whole,
        missing=profile.missing,
        recode=recode,
    )


def as_choice(profile: ColumnProfile) -> Choice | None:
    """None if no answer is common enough to be a level."""
    labels, is_coded = profile.info.get("value_labels", {}), holds_codes(profile)
    written = profile.written_levels
    # Whole numbers are written as 1 and as 1.0, so that difference doesn't make two codes.
    exact = is_coded and len({code.removesuffix(".0") for code in written}) > len(profile.levels)
    as_written = is_coded and not labels and (exact or len(written) == len(profile.levels))
    kept, other = list(written if as_written else profile.levels), ""
    if not _is_fixed_list(profile):
        patients = profile.by_patient
        counts = patients.written_levels if as_written else patients.levels
        kept, other = pooling.common_answers(counts, patients.filled)
    elif not _is_ordered(profile.column):
        strays = pooling.stray_answers(profile.by_patient.levels)
        kept = [x for x in kept if x not in strays or len(spellings(profile.info, x)) > 1]
    by_label = {spellings(profile.info, level)[0]: level for level in kept if level != other}
    levels = []
    for label in _in_order(profile, by_label):
        shared = [code for code, text in labels.items() if text == label]
        # The file's own spelling comes first, so that tables written back keep it.
        codes = tuple(dict.fromkeys([by_label[label], *shared])) if shared else ()
        levels.append(Level(label=label, codes=codes))
    levels += [Level(label=other, catch_all=True)] if other else []
    if len(levels) < 2:
        return None
    return Choice(
        name=profile.name,
        label=profile.info.get("label", ""),
        section=profile.info.get("section", ""),
        levels=tuple(levels),
        missing=profile.missing,
        exact_codes=exact and as_written,
        graded=not labels and vocabulary.is_graded(profile.name, [level.label for level in levels]),
    )


def _is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.cat.ordered)


def _is_fixed_list(profile: ColumnProfile) -> bool:
    """Whether the questionnaire set the answers. Pooling a scale would average its extremes."""
    levels = list(profile.levels)
    if profile.info.get("value_labels") or _is_ordered(profile.column):
        return True
    if vocabulary.is_scale(levels):
        return True
    if holds_codes(profile) and max(map(len, levels)) > 2:
        return False
    is_numbered = all(re.search(r"\d|^(no|none|never)$", level.casefold()) for level in levels)
    return is_numbered and len(levels) <= 2 * pooling.SHORT_LIST


def _in_order(profile: ColumnProfile, by_label: dict[str, str]) -> list[str]:
    labels = profile.info.get("value_labels", {})
    declared = list(labels.values())
    if _is_ordered(profile.column):
        declared = [cells.tidy(category) for category in profile.column.cat.categories]
    elif labels and not by_label.keys() <= set(declared):
        # Where only some values have labels, such as a scale's two ends, the codes give the order.
        codes = {label: cells.number(spellings(profile.info, label)[-1]) for label in by_label}
        if None not in codes.values():
            return sorted(by_label, key=lambda label: codes[label] or 0)
    ordered = [label for label in dict.fromkeys(declared) if label in by_label]
    return ordered + vocabulary.in_order([label for label in by_label if label not in ordered])
