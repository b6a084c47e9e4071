"""Which columns hold codes from a classification, going by their names."""

import re

_SYSTEMS = {"icd", "cpt", "hcpcs", "drg", "atc", "opcs", "snomed", "loinc", "ndc", "icpc"}
_CODED = {"diag", "diagnosis", "dx", "proc", "procedure", "code", "ward"}
_QUALIFIERS = {"primary", "secondary", "main", "principal", "admit", "admitting", "discharge"}
_QUALIFIERS |= {"cm", "pcs", "ms", "apr", "first", "second", "third", "cause", "death", "of"}


def names_code(name: str) -> bool:
    """Whether a name says that its numbers are codes, in which every zero counts.

    >>> [names_code(name) for name in ("ICD9", "diag_1", "age_at_diagnosis", "icd_shocks")]
    [True, True, False, False]
    """
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if words[-1:] == ["code"]:
        return True
    return bool(set(words) - _QUALIFIERS) and set(words) <= _SYSTEMS | _CODED | _QUALIFIERS
