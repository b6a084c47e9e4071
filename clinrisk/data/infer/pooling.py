"""Pools rare answers: a model can't learn from them, and they could identify a patient."""

import re
from collections.abc import Mapping

from clinrisk.base import cells
from clinrisk.spec import vocabulary
from clinrisk.spec.levels import is_misspelling

OTHER = "Other"
MOST_KEPT = 100
# Up to this many answers are taken for a fixed list, whose rarer entries are still its own.
SHORT_LIST = 12
RARE_BELOW = 5
_OWN_WORDS = re.compile(r"others?\b ?(\(.*\))? ?[:(–-] ?(?!(please )?(specify|state)\W*$)\S")

# A word, or digits that could be a date or a record number. Round numbers are the ends of bands.
# A Roman numeral, such as IIIb, is a grade and no word.
_WORD = r"(?<![^\W\d])(?![ivx]+[a-d]?(?![^\W\d]))[^\W\d]{3,}"
_TELLING = re.compile(rf"{_WORD}|\d{{4,}}(?<!00)(?<!99)(?<!01)(?!\d)|\d+/\d+/\d+|\d+\.\d+\.\d+")
_BAND_WORDS = {"none", "never", "more", "less", "fewer", "than", "over", "under", "above", "below"}
_BAND_WORDS |= {"older", "younger", "least", "most", "plus", "higher", "lower", "greater", "time"}
_BAND_WORDS |= {"and", "not", "per", "old", "low", "min", "max", "yrs", "hrs"}
_BAND_WORDS |= {unit + s for unit in ("hour", "day", "week", "month", "year") for s in ("", "s")}


def is_own_words(answer: str) -> bool:
    """Whether a respondent wrote the answer, as in "Other: gardener"."""
    return bool(_OWN_WORDS.match(cells.key(answer)))


def _is_other(answer: str) -> bool:
    return cells.key(answer) in ("other", "others")


def stray_answers(patients: Mapping[str, int]) -> set[str]:
    """In a fixed list, one patient's answers that are unlike the rest, such as a typed note.

    >>> stray_answers({"Stage 1": 40, "Stage 2": 30, "Stage 4b": 1, "2, says her son": 1})
    {'2, says her son'}
    >>> sorted(stray_answers({"1": 40, "2": 30, "3 (IIIb)": 1, "2 HIV": 1, "3/4/61": 1}))
    ['2 HIV', '3/4/61']
    """
    if vocabulary.is_scale(list(patients)):
        return set()
    # Numbers of one length are alike, as a list of years is.
    parts = {
        answer: {re.sub(r"\d", "0", part) for part in _TELLING.findall(cells.key(answer))}
        for answer in patients
    }
    usual = _BAND_WORDS.union(*(parts[answer] for answer in patients if patients[answer] > 1))
    return {answer for answer in patients if parts[answer] - usual}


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
