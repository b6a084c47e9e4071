"""A sealed code is a salted hash that stands for a rare value in a stored schema.

A model recognizes the value when a table holds it, but nobody can read the value from the model.
The salt is stored too, so someone who guesses the exact value can confirm the guess.
"""

import hmac
import re
from collections.abc import Callable, Iterable, Sequence

from clinrisk.base import cells

RARE_VALUE = "(a rare value)"
_SEALED = re.compile(r"sealed-([0-9a-f]{8})-[0-9a-f]{16}")
ToKey = Callable[[str], str]


def seal(value: str, salt: str, to_key: ToKey = cells.loose_key) -> str:
    digest = hmac.digest(salt.encode(), to_key(value).encode(errors="replace"), "sha256")
    return f"sealed-{salt}-{digest[:8].hex()}"


def is_sealed(code: str) -> bool:
    return bool(_SEALED.fullmatch(code))


def unsealed(
    codes: Sequence[str], values: Iterable[str], to_key: ToKey = cells.loose_key
) -> tuple[str, ...]:
    """The codes, followed by those of a column's values that a sealed code stands for.

    >>> unsealed(["Alive", seal("Moved to Leeds", "0" * 8)], ["Dead", "MOVED to Leeds"])[2:]
    ('MOVED to Leeds',)
    """
    listed = set(codes)
    if not (salts := {match[1] for code in codes if (match := _SEALED.fullmatch(code))}):
        return tuple(codes)
    return (*codes, *(v for v in values if any(seal(v, s, to_key) in listed for s in salts)))


def readable(codes: Iterable[str]) -> list[str]:
    """The codes to show to a reader, with one phrase for all that are sealed."""
    return list(dict.fromkeys(RARE_VALUE if is_sealed(code) else code for code in codes))
