"""The names that sampling weights and entry times go by."""

import re

from clinrisk.base.durations import unit_named
from clinrisk.spec.vocabulary import words

_WEIGHT = "(weights?|wts?|wgts?|wght)"
_DESIGN = "(survey|svy|sampling|sample|samp|design|probability|prob|inverse|ip[tc]?w?|raking|raked)"
_SAMPLING_WEIGHT = re.compile(
    rf"(inverse|final|stabili[sz]ed)?{_DESIGN}{_WEIGHT}|{_WEIGHT}{_DESIGN}|s?ip[tc]?w|pweights?"
    rf"|(casecohort|cc|poststrat[a-z]*|propensity|selection|nonresponse){_WEIGHT}"
    # NHANES and NHIS, then BRFSS, IPUMS, MEPS, the census, the inpatient sample and others.
    r"|wt(mec|int|saf|drd|dr|fa)(yr|prp|d|pp|a|c|sa)?"
    r"|c?llcpwt|finalwt|perwtf?|fnlwgt|pwgtp|discwt|wtssall|pspwght"
)
_SOME_WEIGHT = re.compile(
    rf"(final|person|base|exam|interview|household|hh|analysis|case|pop|population|s)?{_WEIGHT}|sw"
)
_ENTRY = re.compile(r"(t|time)?(entry|enter|start|trunc|truncation)(time)?")
_LATER_START = re.compile(r"referr(al|ed)|enroll?(ment|ed)?|recruit(ment|ed)?|begin|entered")
_ABOUT_TIME = {"t", "time", "date", "age", "at", "to", "of", "in", "from", "since", "until"}
_ABOUT_TIME |= {"delay", "delayed", "late", "left", "study", "cohort", "diagnosis", "dx", "fu"}


def names_sampling_weight(name: str) -> bool:
    """
    >>> [names_sampling_weight(n) for n in ("WTMEC2YR", "_LLCPWT", "birth_weight", "weight")]
    [True, True, False, False]
    """
    return bool(_SAMPLING_WEIGHT.fullmatch("".join(words(name))))


def names_some_weight(name: str) -> bool:
    """Whether only the values can tell a sampling weight from a body weight, as for `wt`."""
    return bool(_SOME_WEIGHT.fullmatch("".join(words(name))))


def _subject(name: str) -> str:
    """The name without its words about time, such as "referral" for `days_to_referral`."""
    return "".join(w for w in words(name) if w not in _ABOUT_TIME and not unit_named(w))


def names_entry(name: str) -> bool:
    """
    >>> [names_entry(n) for n in ("tstart", "age_entry", "entry criteria", "start_dose")]
    [True, True, False, False]
    """
    return bool(_ENTRY.fullmatch(_subject(name)))


def may_name_entry(name: str) -> bool:
    is_time_zero = name.casefold().replace("_", "") in ("t0", "time0")
    return names_entry(name) or is_time_zero or bool(_LATER_START.fullmatch(_subject(name)))


def may_name_design(name: str) -> bool:
    return names_sampling_weight(name) or names_some_weight(name) or may_name_entry(name)
