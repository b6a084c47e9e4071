"""Which unlisted answers a catch-all level or option takes."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from clinrisk.base import cells
from clinrisk.spec.schema import Checkboxes, Choice

# By difflib's ratio, one wrong letter in four gives this.
MISSPELLING_SIMILARITY = 0.75


def is_misspelling(cell: str, known: Iterable[str]) -> bool:
    """Whether a cell is nearly a known answer. Codes are all alike, so none is a misspelling.

    >>> is_misspelling("Curent", ["Current"]), is_misspelling("E11.8", ["E11.9"])
    (True, False)
    """
    text = cells.loose_key(cell)
    if not re.search(r"[^\W\d]{2}", text) or re.fullmatch(r"\S*\d\S*", text):
        return False
    digits = re.findall(r"\d", text)
    alike = [key for key in map(str.casefold, known) if re.findall(r"\d", key) == digits]
    return bool(get_close_matches(text, alike, n=1, cutoff=MISSPELLING_SIMILARITY))


def catch_all_position(question: Choice | Checkboxes, cell: str) -> int | None:
    """The level or option that takes an unlisted answer, if there is one and it applies."""
    if isinstance(question, Choice):
        is_catch_all = [level.catch_all for level in question.levels]
        known = [code for x in question.levels if not x.catch_all for code in x.file_codes]
    else:
        is_catch_all = [option.catch_all for option in question.options]
        known = [c for x in question.options if not x.catch_all for c in (x.name, *x.codes)]
    if not any(is_catch_all) or is_misspelling(cell, known):
        return None
    return is_catch_all.index(True)
