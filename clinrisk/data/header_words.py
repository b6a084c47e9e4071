"""The words of a header: its spelling, the unit that ends it, and what it resembles."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product

from clinrisk.base import cells
from clinrisk.spec.concepts import concepts_in
from clinrisk.spec.units import find_unit

# These signs tell one column from another, as in `CD4+`, `ER-` and `age>65`.
_TOKEN = re.compile(r"[^\s_.,:;/\\|()\[\]{}'\"?!*^-]+|-$")
_WORD_END = re.compile(r"(?<=[^\W_])(?=[\W_])|(?<=[a-z0-9])(?=[A-Z])")
# The most words in a unit, as in `ml_min_1_73_m2`.
_LONGEST_UNIT = 5
# Words that can be added to a name, and leave it the name of the same fact.
_QUALIFIER = re.compile(
    "the|of|in|has|had|ever|history|hx|patient|pt|body|serum|plasma|blood|bp|circ(umference)?|rate"
    "|total|level|value|result|status|score|baseline|current|latest|last|recent|mean|average|avg"
    "|measured|reported|fasting|resting|sitting|standing|lab|ifcc|ngsp|dcct|ckd|epi|mdrd|[mu]mol"
)


def _plain(text: str) -> str:
    return cells.without_accents(cells.name_key(cells.plain_punctuation(text)))


@lru_cache(maxsize=8192)
def spelling(header: str) -> str:
    """A header without its case, accents, spaces and punctuation. `q1_1` is still not `q11`.

    >>> spelling("Follow-up time"), spelling("follow_up_time"), spelling("Q1.1"), spelling("CD4+")
    ('followuptime', 'followuptime', 'q1 1', 'cd4+')
    """
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(_TOKEN.findall(_plain(header))))


def endings(header: str) -> Iterator[tuple[str, str]]:
    """Each way to cut a header after a word, from the longest ending to the shortest."""
    for cut in _WORD_END.finditer(header):
        yield header[: cut.start()], header[cut.start() :]


@lru_cache(maxsize=8192)
def unit_spelled(ending: str) -> str:
    """The symbol of the unit that a header's ending spells, or "". A name can't hold a slash.

    >>> [unit_spelled(text) for text in (" [mmol/mol]", "_mg_dl", ", in pounds", "_mgdl", " date")]
    ['mmol/mol', 'mg/dL', 'lb', 'mg/dL', '']
    """
    text = re.sub(r"^((?i:in)[ _]+(?=\S)|In(?=[A-Z]))", "", ending.strip(" _.,:;-").lstrip("([{"))
    text = re.sub(r"(?i)(^|[ _])per[ _]", "/", text)
    words = re.findall(r"[^\W_]+|%", text)
    spellings = [ending.strip(), text, text[:-1] if text.endswith((")", "]", "}")) else text]
    if len(words) == 1:
        spellings += [f"{words[0][:cut]}/{words[0][cut:]}" for cut in range(1, len(words[0]))]
    if 0 < len(words) <= _LONGEST_UNIT:
        for marks in product(("", "/"), *[("/", "", ".")] * (len(words) - 1)):
            spellings.append("".join(map(str.__add__, marks, words)))
    return next((unit.symbol for unit in map(find_unit, spellings) if unit), "")


@lru_cache(maxsize=8192)
def _words(text: str) -> tuple[str, ...]:
    """The words before any unit, bracket or time, as in "Age at entry (years)"."""
    text = next((stem for stem, ending in endings(text) if _ends_in_unit(stem, ending)), text)
    text = re.sub(r"(?<=.)[(\[].*", "", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text))
    words = re.findall(r"[^\W_]+", _plain(text))
    return tuple(words[: words.index("at", 1)] if "at" in words[1:] else words)


def _ends_in_unit(stem: str, ending: str) -> bool:
    """Neither "hepatitis C" nor "in hospital last year" ends in a unit."""
    is_period = stem.casefold().endswith(("last", "past"))
    return len(spelling(ending)) > 1 and not is_period and bool(unit_spelled(ending))


@lru_cache(maxsize=8192)
def _main_words(text: str) -> tuple[str, ...]:
    words = " ".join(_words(text)).replace("blood pressure", "bp").split()
    return tuple(word for word in words if not _QUALIFIER.fullmatch(word)) or tuple(words)


def looks_like(header: str, wording: str) -> bool:
    """Whether a header is the wording shortened, misspelt, reordered or qualified.

    >>> [looks_like(h, "Total cholesterol") for h in ("totchol", "Serum cholestrol (mM)")]
    [True, True]
    >>> [looks_like(h, "HDL cholesterol") for h in ("LDL cholesterol", "HDL cholesterol date")]
    [False, False]
    """
    given, asked = _main_words(header), _main_words(wording)
    if not given or not asked:
        return False
    if _abbreviates("".join(_words(header)), _words(wording)):
        return True
    # A fact may have another name, as `Gender` and `A1c` are.
    facts = (set(concepts_in(" ".join(_words(text)))) for text in (header, wording))
    if len(given) == len(asked) == 1 and set.intersection(*facts):
        return True
    # By itself, `dia` could be the start of anything.
    if len(given) == 1 and len(given[0]) < 4:
        return given == asked
    if not all(any(_is_same_word(word, other) for other in given) for word in asked):
        return False
    # A number or a letter may be added too, as in `weight_2024` and `HDL-C`.
    return all(
        word.isdigit() or len(word) == 1 or any(_is_same_word(other, word) for other in asked)
        for word in given
    )


def _abbreviates(short: str, words: tuple[str, ...]) -> bool:
    """Whether `short` joins the start of every word, as `sbp` and `totchol` do."""

    def joins(rest: str, words: tuple[str, ...]) -> bool:
        if not words or not rest:
            return not words and not rest
        cuts = range(1, min(len(rest), len(words[0])) + 1) if words[0].isalpha() else ()
        return rest[0] == words[0][0] and any(
            words[0].startswith(rest[:cut]) and joins(rest[cut:], words[1:]) for cut in cuts
        )

    return len(short) > 2 and len(words) > 1 and joins(short, words)


def _is_same_word(asked: str, given: str) -> bool:
    if asked == given or asked[0] != given[0] or not (asked + given).isalpha():
        return asked == given
    shorter, longer = sorted((asked, given), key=len)
    # `chol` is cholesterol, but `agent` is not age.
    if longer.startswith(shorter) and len(shorter) >= (3 if shorter == given else 4):
        return True
    if len(shorter) < 5:
        return False
    if len({re.sub("(ing|er|ed|es|e|s)$", "", word) for word in (asked, given)}) == 1:
        return True
    shared = sum(block.size for block in SequenceMatcher(None, asked, given).get_matching_blocks())
    return shared >= len(longer) - 1
