"""Finds a number's level in a choice whose labels are ranges, such as 25–29 and 80 or older."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

from clinrisk.base import cells
from clinrisk.spec.concepts import AGE, OLDEST_AGE
from clinrisk.spec.schema import Choice
from clinrisk.spec.units import convert, find_unit, subject_of, unit_of
from clinrisk.tables.quantities import parse_quantity

# A band with no upper end stops at this multiple of its start. Beyond it, a number is more likely
# a missing-data code or in another unit.
OPEN_BAND_FACTOR = 10

_AMOUNT = r"[$£€]?(-?\d+(?:\.\d+)?) ?([^\d\s<>=+-][^\s<>=+-]*)??"
_ABOVE = "more|over|older|above|higher|greater|longer|up"
_BELOW = "less|fewer|under|younger|below|lower"
# Each wording, and the comparison that each of its amounts makes.
_WORDINGS = [
    (re.compile(rf"(?:age[ds]? ?)?{pattern}(?: ([^\d\s]+))?(?: old)?"), signs)
    for pattern, signs in (
        (rf"{_AMOUNT}(?:-| to ?)(?:<|under |less than ){_AMOUNT}", (">=", "<")),
        (rf"{_AMOUNT}(?:-| to ){_AMOUNT}", (">=", "<=")),
        (rf"{_AMOUNT}(?:\+([^\d\s]+)?| (?:or|and) (?:{_ABOVE}))", (">=",)),
        (rf"{_AMOUNT} (?:or|and) (?:{_BELOW})", ("<=",)),
        (rf"(?:>=|at least ){_AMOUNT}", (">=",)),
        (rf"(?:<=|up to |at most ){_AMOUNT}", ("<=",)),
        (rf"(?:>|(?:{_ABOVE})(?: than)? ){_AMOUNT}", (">",)),
        (rf"(?:<|(?:{_BELOW})(?: than)? ){_AMOUNT}", ("<",)),
    )
]


@dataclass(frozen=True)
class Interval:
    """Both ends are included. `step` is the precision of a written upper end: 1 for 25–29."""

    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    step: float = 0.0


def parse_range(text: str) -> Interval | None:
    """The numbers that a label covers, if it is worded as a range.

    >>> parse_range("Age 25 to 29"), parse_range("80 or older").low, parse_range("Former")
    (Interval(low=25.0, high=29.0, unit='', step=1.0), 80.0, None)
    """
    key = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", cells.loose_key(text))
    key = re.sub(r"(?<=\d),(?=\d)", ".", key)
    for pattern, signs in _WORDINGS:
        if not (match := pattern.fullmatch(key)):
            continue
        amounts = [match[1 + 2 * place] for place in range(len(signs))]
        words = [word for word in match.groups() if word and word not in amounts]
        units = {unit.symbol if (unit := find_unit(word)) else word for word in words}
        low, high, step = -math.inf, math.inf, 0.0
        for sign, amount in zip(signs, amounts, strict=True):
            edge = float(amount)
            if sign.startswith(">"):
                low = edge if sign == ">=" else math.nextafter(edge, math.inf)
            else:
                high = edge if sign == "<=" else math.nextafter(edge, -math.inf)
        if signs == (">=", "<="):
            step = 10.0 ** -len(amounts[1].partition(".")[2])
        return Interval(low, high, "".join(units), step) if low < high and len(units) < 2 else None
    return None


@dataclass(frozen=True)
class Ranges:
    """A choice's bands, each with its level's position."""

    bands: list[tuple[Interval, int]]
    unit: str
    subject: str

    @classmethod
    def of(cls, question: Choice) -> Self | None:
        """None unless every label with a digit is a number or a range, in one unit."""
        bands = []
        for position, level in enumerate(question.levels):
            # A short form joins the labels of the levels that it merges.
            for label in level.label.split(" / "):
                value = cells.number(label)
                if band := parse_range(label) if value is None else Interval(value, value):
                    bands.append((band, position))
                elif re.search(r"\d", label):
                    return None
        units = {band.unit for band, _ in bands} - {""}
        if len(bands) < 2 or len(units) > 1 or all(band.low == band.high for band, _ in bands):
            return None
        subject = subject_of(question)
        labels = " ".join(level.label for level in question.levels)
        is_age = AGE.is_named_in(subject) or AGE.is_named_in(labels)
        unit = "".join(units) or unit_of(question)
        oldest = OLDEST_AGE if is_age and unit in ("", "years") else None
        starts = sorted(band.low for band, _ in bands)
        return cls([(_closed(b, starts, oldest), position) for b, position in bands], unit, subject)

    def level_of(self, cell: str) -> int | None:
        """The one level that holds a cell's number, or the whole of its range."""
        interval = parse_range(cell)
        if not interval and (quantity := parse_quantity(cell)) and not quantity.limit:
            interval = Interval(quantity.value, quantity.value, quantity.unit)
        # Among bands of thousands, the mark in 25.000 may be a thousands separator.
        thousands = any(band.low >= 1_000 for band, _ in self.bands)
        if not interval or (thousands and re.search(r"(?<!\d)[1-9]\d{0,2}\.\d{3}(?!\d)", cell)):
            return None
        low, high = (
            convert(end, interval.unit, self.unit, self.subject) if interval.unit else end
            for end in (interval.low, interval.high)
        )
        if low is None or high is None:
            return None
        if low == -math.inf:
            low = min(band.low for band, _ in self.bands)
        if high == math.inf:
            high = max(band.high for band, _ in self.bands)
        levels = {level for band, level in self.bands if band.low <= low <= high <= band.high}
        return levels.pop() if len(levels) == 1 else None


def _closed(band: Interval, starts: list[float], oldest: float | None) -> Interval:
    """A band with a plausible bound for each open end, and no gap before the next band."""
    if band.low == -math.inf and band.high >= 0:
        return replace(band, low=0.0) if band.high > 0 else band
    if band.high == math.inf:
        if oldest and band.low < oldest:
            return replace(band, high=oldest)
        return replace(band, high=max(band.low, 10) * OPEN_BAND_FACTOR)
    # Someone of 29.5 is 29, and so in 25–29.
    following = next((start for start in starts if start > band.high), math.inf)
    if following - band.high <= band.step * 1.001:
        return replace(band, high=math.nextafter(following, -math.inf))
    return band
