"""When two cells of a table mean the same."""

import math
import re
import unicodedata

# "None" is absent on purpose: it is a real answer, as in "freckles: None".
BLANK = frozenset({"", "?", ".", "na", "n/a", "#n/a", "n.a", "n.a.", "null", "nan", "<na>", "nat"})
UNKNOWN_ANSWERS = frozenset(
    {"unknown", "unk", "not known", "don't know", "don’t know", "dont know", "do not know"}
    | {"i don't know", "refused", "missing", "not recorded", "not answered", "prefer not to say"}
    | {"don't know/not sure", "-", "--", "#value!", "#div/0!", "#null!"}
)
YES = frozenset({"yes", "y", "true", "checked"})
NO = frozenset({"no", "n", "false", "unchecked"})

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)


def tidy(cell: object) -> str:
    """A cell as text, without stray spaces or a needless `.0`.

    >>> tidy("  Never   smoked "), tidy(3.0)
    ('Never smoked', '3')
    """
    text = " ".join(str(cell).split())
    return text if isinstance(cell, str) else text.removesuffix(".0")


def key(cell: object) -> str:
    """The canonical form for comparing cells, whatever their case, spacing or number format.

    >>> key(" YES"), key("1.0"), key(1), key("0.50")
    ('yes', '1', '1', '0.5')
    """
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    if not _NUMBER.fullmatch(text):
        return text.removesuffix(".") if text[-2:-1].isalpha() else text
    # Long digit strings are identifiers, which a float would round together.
    if text.isdigit():
        return text.lstrip("0") or "0"
    return repr(float(text) + 0.0).removesuffix(".0")


def number(cell: object) -> float | None:
    """The finite number in a cell, if it holds one."""
    text = str(cell).strip().lower().replace("−", "-").removesuffix("%").rstrip()
    value = float(text) if _NUMBER.fullmatch(text) else math.nan
    return value if math.isfinite(value) else None


def name_key(name: object) -> str:
    """The canonical form in which column names are compared."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()
