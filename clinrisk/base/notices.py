"""A warning or an error as data, so that each front end can word its cure in its own way."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Self

# A count of patients from 1 to 9 is never stored.
SMALLEST_GROUP = 10


@dataclass(frozen=True)
class Count:
    """How many rows, cells or patients a notice is about. A small count is not stored.

    >>> str(Count(1, "row")), str(Count(1200, "row"))
    ('1 row', '1,200 rows')
    """

    number: int
    noun: str

    def __str__(self) -> str:
        return f"{self.number:,} {self.noun}{'' if self.number == 1 else 's'}"


@dataclass(frozen=True)
class Quoted:
    """Words that hold a table's cells. A stored notice has `instead` in their place."""

    text: str
    instead: str = ""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Cure:
    """The option that does what the words before it advise, under its name in Python.

    A front end that has the option names it in brackets, and any other leaves it out. So the
    sentence must be complete without the option.
    """

    option: str
    # None where only the user knows the value.
    value: str | int | tuple[str, ...] | None = None
    # For an option that is given by column, such as missing codes.
    column: str = ""
    # What that column is, if it is not a question. The app has separate controls for those.
    role: str = ""

    def __str__(self) -> str:
        return ""


Part = str | Count | Quoted | Cure
# A front end's name for a cure, or None if it lacks that option.
CureNamer = Callable[[Cure], str | None]


class Notice(str):
    """A message that keeps its parts. Its text names no option until a front end words it.

    An f-string or a join keeps only the text, so put a notice inside another as a part.

    >>> notice = Notice("Age is ", Quoted("999", "a code"), ". Declare it", Cure("missing"), ".")
    >>> notice, stored(notice)
    ('Age is 999. Declare it.', 'Age is a code. Declare it.')
    >>> worded(Notice("Site 1: ", notice), as_argument)
    'Site 1: Age is 999. Declare it (missing=...).'
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        notice = super().__new__(cls, "".join(map(str, parts)))
        nested = (part.parts if isinstance(part, Notice) else (part,) for part in parts)
        notice.parts = tuple(part for inner in nested for part in inner)
        return notice


def sentences(messages: Iterable[str]) -> Notice:
    """Several messages as one, with a space between them."""
    return Notice(*[part for message in messages for part in (" ", message)][1:])


def worded(message: str, name_cure: CureNamer) -> Notice:
    """The message in a front end's words. It keeps its parts, so another can word it again."""

    def text(part: Part) -> str:
        name = name_cure(part) if isinstance(part, Cure) else None
        return f" ({name})" if name else str(part)

    parts = Notice(message).parts
    notice = Notice(*map(text, parts))
    notice.parts = parts
    return notice


def stored(message: str) -> str:
    """The message for a card or the workspace, without its cells, small counts and options.

    >>> stored(Notice(Count(3, "row"), " left out, and ", Count(12, "cell"), " unread."))
    'Under 10 rows left out, and 12 cells unread.'
    """
    text = ""
    for part in Notice(message).parts:
        if isinstance(part, Count) and 0 < part.number < SMALLEST_GROUP:
            text += f"{'under' if text else 'Under'} {Count(SMALLEST_GROUP, part.noun)}"
        else:
            text += part.instead if isinstance(part, Quoted) else str(part)
    return text


def as_argument(cure: Cure) -> str:
    """A cure as a Python argument.

    >>> as_argument(Cure("missing", ("999",), "age")), as_argument(Cure("group"))
    ('missing={"age": "999"}', 'group=...')
    """
    value = cure.value
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    if value is None:
        literal = "..."
    else:
        literal = str(value) if isinstance(value, int) else json.dumps(value, ensure_ascii=False)
    if cure.column:
        literal = f"{{{json.dumps(cure.column, ensure_ascii=False)}: {literal}}}"
    return f"{cure.option}={literal}"


def python_arguments(options: Collection[str]) -> CureNamer:
    """How a Python function that takes these options names a cure."""
    return lambda cure: as_argument(cure) if cure.option in options else None
