"""The one error that users see, and helpers to word it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from warnings import warn

from clinrisk.base.notices import Count, CureNamer, Notice, Part, worded

Notify = Callable[[str], object]


class ClinriskError(ValueError):
    """Bad input. The message names the cause and the cure."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(Notice(*parts))

    @property
    def notice(self) -> Notice:
        """The message with its parts, which `str(error)` lacks."""
        return self.args[0]


@contextmanager
def naming_cures(name_cure: CureNamer, notify: Notify) -> Iterator[Notify]:
    """Word any error in the block, and the warnings given to the `notify` that this yields."""
    try:
        yield lambda message: notify(worded(message, name_cure))
    except ClinriskError as error:
        error.args = (worded(error.notice, name_cure),)
        raise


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
    return str(Count(count, noun))


def nearest(text: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `text` is most likely a misspelling of."""
    folded = {candidate.casefold(): candidate for candidate in candidates}
    matches = get_close_matches(text.casefold(), folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None
