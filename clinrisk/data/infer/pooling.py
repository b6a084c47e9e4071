"""Pools rare answers: a model can't learn from them, and they could identify a patient."""

import re
from collections.abc import Mapping

from clinrisk.base import cells
from clinrisk.spec.levels import is_misspelling

OTHER = "Other"
MOST_KEPT = 100
# Up to this many answers are taken for a fixed list, whose rarer entries are still its own.
SHORT_LIST = 12
RARE_BELOW = 5
_OWN_WORDS = re.compile(r"others?\b ?(\(.*\))? ?[:(–-] ?(?!(please )?(specify|state)\W*$)\S")


def is_own_words(answer: str) -> bool:
    """Whether a respondent wrote the answer, as in "Other: gardener"."""
    return bool(_OWN_WORDS.match(cells.key(answer)))


def _is_other(answer: str) -> bool:
    return cells.key(answer) in ("other", "others")


def common_answers(patients: Mapping[str, int], total: int) -> tuple[list[str], str]:
    """The answers to keep, and the one that stands for the rest, or "" if none is needed.

    `patients` counts those who gave each answer, out of `total`.
    """
    written = {answer for answer in patients if is_own_words(answer)}
    # A single "Other (mixed)" is an entry of the list.
    listed = {a: n for a, n in patients.items() if a not in written or len(written) == 1}
    is_open = len(listed) > SHORT_LIST or sum(count == 1 for count in listed.values()) > 1
    # In a small table, an answer that four patients gave is not a rare one.
    fewest = min(RARE_BELOW, max(2, total // 40)) if is_open else 2
    ranked = sorted(listed, key=lambda answer: (-listed[answer], answer.casefold()))
    common = [answer for answer in ranked if listed[answer] >= fewest or _is_other(answer)]
    common = common[:MOST_KEPT]
    # A misspelling is flagged when it is read, so it needs no level.
    if all(is_misspelling(answer, common) for answer in patients.keys() - set(common)):
        return common, ""
    other = next(filter(_is_other, ranked), OTHER)
    return [*(answer for answer in common if answer != other), other], other
