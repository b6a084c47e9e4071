"""The one error that users see, and helpers to word it."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from warnings import warn

Notify = Callable[[str], object]


class ClinriskError(ValueError):
    """Bad input. The message names the cause and the cure."""


def python_warning(message: str) -> None:
    warn(message, stacklevel=3)


def ignore(message: str) -> None:
    """For a caller that shows the same warnings in another way."""


def listing(values: Iterable[object], most: int = 6) -> str:
    """Quote some values for a message.

    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [f"'{shorten(str(value))}'" for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def counted(count: int, noun: str) -> str:
    """A count with its noun, for a message.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(text: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `text` is most likely a misspelling of."""
    folded = {candidate.casefold(): candidate for candidate in candidates}
    matches = get_close_matches(text.casefold(), folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None
