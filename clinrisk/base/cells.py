"""When two cells of a table mean the same."""

# Characters that look alike are this module's subject.
# ruff: noqa: RUF001

import math
import re
import unicodedata
from collections.abc import Iterable

# "None" is absent on purpose: it is a real answer, as in "freckles: None".
BLANK = frozenset({"", "?", ".", "na", "n/a", "#n/a", "n.a", "n.a.", "null", "nan", "<na>", "nat"})
STATED_UNKNOWN = frozenset(
    {"unknown", "unk", "not known", "don't know", "don’t know", "dont know", "do not know"}
    | {"i don't know", "refused", "missing", "not recorded", "not answered", "prefer not to say"}
    | {"don't know/not sure", "blank(s)"}
    # Stata's and SAS's missing values with a reason: .a to .z, and ._
    | {f".{tag}" for tag in "abcdefghijklmnopqrstuvwxyz_"}
)
# Among numbers a dash is a gap, but among answers it may be a negative result.
DASHES = frozenset({"-", "--"})
UNKNOWN_ANSWERS = STATED_UNKNOWN | DASHES | {"#value!", "#div/0!", "#null!"}
YES = frozenset({"yes", "y", "true", "checked"})
NO = frozenset({"no", "n", "false", "unchecked"})

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("‘’‚‛′´`ʼ", "'")
    | dict.fromkeys("“”„″", '"')
    | {"≤": "<=", "≥": ">=", "⩽": "<=", "⩾": ">=", "≦": "<=", "≧": ">="}
)
# These letters have no decomposition into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def tidy(cell: object) -> str:
    """A cell as text, without stray spaces or a needless `.0`.

    >>> tidy("  Never   smoked "), tidy(3.0)
    ('Never smoked', '3')
    """
    text = " ".join(str(cell).split())
    return text if isinstance(cell, str) else text.removesuffix(".0")


def code_key(cell: object) -> str:
    """Like `key`, but a number keeps its zeros, since they tell one code from another.

    >>> code_key(" YES"), code_key("01882"), code_key("250.10")
    ('yes', '01882', '250.10')
    """
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    return text.removesuffix(".") if text[-2:-1].isalpha() else text


def key(cell: object) -> str:
    """The canonical form for comparing cells, whatever their case, spacing or number format.

    >>> key(" YES"), key("1.0"), key(1), key("0.50")
    ('yes', '1', '1', '0.5')
    """
    text = code_key(cell)
    if not _NUMBER.fullmatch(text):
        return text
    # Long digit strings are identifiers, which a float would round together.
    if text.isdigit():
        return text.lstrip("0") or "0"
    return repr(float(text) + 0.0).removesuffix(".0")


def missing_keys(codes: Iterable[str]) -> frozenset[str]:
    """The keys of the cells that hold no answer: any blank, and a column's missing codes."""
    return BLANK | set(map(key, codes))


def plain_punctuation(text: str) -> str:
    """Text with a keyboard's dashes, quotes and comparison signs."""
    return text if text.isascii() else text.translate(_PLAIN_PUNCTUATION)


def without_accents(text: str) -> str:
    """Lower-case text without accents on Latin and Greek letters. Elsewhere they make a letter."""
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
    return re.sub("(?<=[a-zα-ω])[\u0300-\u036f]+", "", letters)


def loose_key(cell: object) -> str:
    """Like `key`, but also whatever the accents, the kind of dash or quote, and a sign's spacing.

    >>> loose_key("Sí"), loose_key("25 – 29"), loose_key("Don’t"), loose_key("≥ 3")
    ('si', '25-29', "don't", '>=3')
    """
    text = key(plain_punctuation(tidy(cell)))
    return re.sub(r" ?([-/<>=+]) ?", r"\1", without_accents(text))


def number(cell: object) -> float | None:
    """The finite number in a cell, if it holds one."""
    text = str(cell).strip().lower().replace("−", "-").removesuffix("%").rstrip()
    value = float(text) if _NUMBER.fullmatch(text) else math.nan
    return value if math.isfinite(value) else None


def name_key(name: object) -> str:
    """The canonical form in which column names are compared."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()
