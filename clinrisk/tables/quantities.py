"""Parses a cell that holds a number, perhaps with a limit before it and a unit after it."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from clinrisk.base import cells
from clinrisk.spec.units import convert, find_unit

# A unit outside the table is believed once it follows this many different numbers. With fewer,
# the cells are more likely levels, as "1a" and "2a" are.
FEWEST_WITH_UNLISTED_UNIT = 10

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
# A comma before exactly three digits may separate thousands, which only the file can settle.
_DIGITS = r"(?:[0-9]+(?:\.[0-9]*|,(?![0-9]{3}(?![0-9]))[0-9]+)?|0,[0-9]+|\.[0-9]+)"
_QUANTITY = re.compile(
    rf"(?P<limit>[<>]=?)? ?(?P<number>[+-]?{_DIGITS}(?:[eE][+-]?[0-9]+)?)(?P<plus>\+)?"
    r"(?: ?(?P<unit>(?:[^\W\d_]|[%‰°'\"\[{]|/[^\W\d_]|(?:[×*] ?|(?<= ))10[\^eE*]|(?<= )1/[a-z])"
    r".{0,32}))?"
)
_SECOND_PART = re.compile(rf"([^\d\s]+?)[ ,-]*({_DIGITS}) ?([^\d\s]*)")
# Days, hours, minutes and seconds: 441 days 12:00:00, 441d 12H 0M 0S or P441DT12H.
_DURATIONS = [
    re.compile(r"(-?\d+) days?,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)"),
    re.compile(r"(\d+)d (\d+)H (\d+)M (\d+(?:\.\d+)?)S"),
    re.compile(r"P(\d+)D(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?"),
]
# One digit and one letter are more often a stage than a quantity, as in "1c" and "4s".
_STAGE = re.compile(r"\d[a-z]")
# The smaller unit that may follow each larger one, as in 5 ft 10 in.
SUBUNITS = {"ft": "in", "st": "lb", "lb": "oz", "m": "cm", "hours": "min", "years": "months"}
SUBUNITS |= {"weeks": "days", "min": "s"}


class Quantity(NamedTuple):
    """`limit` is <, <=, >, >=, a trailing + or nothing. `unit` is spelled as in the cell."""

    value: float
    unit: str = ""
    limit: str = ""


def parse_quantity(cell: object) -> Quantity | None:
    """The quantity in a cell, whether or not its unit is a known one.

    >>> parse_quantity("≥90 mL/min")
    Quantity(value=90.0, unit='mL/min', limit='>=')
    >>> parse_quantity("5 ft 10"), parse_quantity("120/80")
    (Quantity(value=70.0, unit='in', limit=''), None)
    """
    text = cells.tidy(cell)
    if not text.isascii():
        # The caret keeps 10² from becoming 102.
        text = _SUPERSCRIPTS.sub(r"^\g<0>", cells.plain_punctuation(text)).replace("º", "°")
        text = unicodedata.normalize("NFKC", text)
    if duration := next(filter(None, (form.fullmatch(text) for form in _DURATIONS)), None):
        parts = zip(duration.groups(), (1, 24, 1_440, 86_400), strict=True)
        return Quantity(sum(float(part or 0) / per_day for part, per_day in parts), "days")
    match = _QUANTITY.fullmatch(text.replace("''", '"'))
    if not match or (match["limit"] and match["plus"]):
        return None
    value, unit = float(match["number"].replace(",", ".")), match["unit"] or ""
    # "2a" is a stage, though "2 a" is two years in UCUM.
    if not math.isfinite(value) or (unit == "a" and not text.endswith(" a")):
        return None
    if unit and not find_unit(unit):
        value, unit = _in_subunit(value, unit) or (value, unit)
    return Quantity(value, unit, match["limit"] or match["plus"] or "")


def _in_subunit(value: float, rest: str) -> tuple[float, str] | None:
    """A quantity in two parts, such as 5 and "ft 10 in", as a total in the smaller unit."""
    parts = _SECOND_PART.fullmatch(rest)
    larger = find_unit(parts[1]) if parts else None
    if not parts or not larger or larger.symbol not in SUBUNITS or value < 0:
        return None
    smaller, extra = SUBUNITS[larger.symbol], float(parts[2].replace(",", "."))
    named = find_unit(parts[3]) == find_unit(smaller)
    implied = not parts[3] and larger.symbol in ("ft", "st")
    ratio = convert(1, larger.symbol, smaller)
    return (
        (value * ratio + extra, smaller) if ratio and extra < ratio and (named or implied) else None
    )


def is_number(cell: object, unit: str = "") -> bool:
    """Whether a cell is plainly a measurement. `unit` is its column's, from `commonest_unit`.

    >>> [is_number(cell) for cell in ("7", "<5", "82 kg", "2a", "3+", "1,3", "25-29")]
    [True, True, True, False, False, False, False]
    """
    quantity = parse_quantity(cell)
    if not quantity or quantity.limit == "+":
        return False
    if not quantity.unit:
        # A bare "1,3" that the reader left as text lists two options.
        return bool(quantity.limit) or "," not in str(cell)
    if _STAGE.fullmatch(cells.key(cell)) and not unit:
        return False
    return bool(find_unit(quantity.unit)) or convert(1, quantity.unit, unit) is not None


def commonest_unit(counts: Mapping[str, int]) -> str:
    """The unit of most of a column's numbers, given each cell's count. Most may have none.

    >>> commonest_unit({"82 kg": 2, "70 Kg": 1, "150 lb": 2, "Unknown": 9})
    'kg'
    >>> commonest_unit({"82": 5, "150 lb": 1})
    ''
    """
    rows, distinct = Counter[str](), Counter[str]()
    for cell, count in counts.items():
        if (quantity := parse_quantity(cell)) and (quantity.unit or not quantity.limit):
            known = find_unit(quantity.unit)
            unit = known.symbol if known else quantity.unit
            if known or not re.search(r"[\d\s]", unit):
                staged = known and _STAGE.fullmatch(cells.key(cell))
                rows[unit] += 0 if staged else count
                distinct[unit] += 1
    for unit, count in rows.most_common():
        if count and (not unit or find_unit(unit) or distinct[unit] >= FEWEST_WITH_UNLISTED_UNIT):
            return unit
    return ""
