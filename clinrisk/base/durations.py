"""Lengths of time: their units, their wording, and round values of them."""

import math
import re

DAYS_PER_UNIT = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_SPELLINGS = {
    "hours": ("h", "hr", "hrs", "hour"),
    "days": ("d", "day"),
    "weeks": ("w", "wk", "wks", "week"),
    "months": ("mo", "mos", "mon", "mth", "mths", "month"),
    "years": ("y", "yr", "yrs", "year"),
}
# 1,825 days and 1,827 days are both five years.
TOLERANCE = 0.002
FEWEST_STEPS, MOST_STEPS = 4, 12


def unit_named(word: str) -> str | None:
    """
    >>> unit_named("Yrs"), unit_named("cycles")
    ('years', None)
    """
    word = word.strip().casefold()
    return next((unit for unit, others in _SPELLINGS.items() if word in (unit, *others)), None)


def plainer_units(unit: str) -> dict[str, float]:
    """Years and months, each with its length in this unit, unless this unit is longer."""
    days = DAYS_PER_UNIT.get(unit, math.inf)
    return {
        name: DAYS_PER_UNIT[name] / days
        for name in ("years", "months")
        if DAYS_PER_UNIT[name] >= days
    }


def in_plainest_unit(time: float, unit: str) -> tuple[float, str]:
    """A time as whole years or months where it is one, and otherwise as it is."""
    for larger, length in plainer_units(unit).items():
        count = time / length
        if abs(count - round(count)) <= TOLERANCE * count:
            return round(count), larger
    return time, unit


def duration_words(time: float, unit: str) -> str:
    """
    >>> duration_words(1826, "days"), duration_words(12, "months"), duration_words(30, "days")
    ('5 years', '1 year', '30 days')
    """
    count, unit = in_plainest_unit(time, unit)
    return f"{count:,.6g} {singular(unit) if count == 1 else unit}"


def singular(unit: str) -> str:
    """
    >>> singular("quarters"), singular("units of 'cycles'"), singular("ms")
    ('quarter', "unit of 'cycles'", 'ms')
    """
    return re.sub(r"(?<=[a-z]{2}[^\Wsu])s(?= of |$)", "", unit, count=1)


def round_times(horizon: float, unit: str) -> list[float]:
    """Evenly spaced round times, ending at the horizon.

    >>> round_times(1826, "days"), round_times(30, "days")
    ([365.0, 730.0, 1096.0, 1461.0, 1826], [5.0, 10.0, 15.0, 20.0, 25.0, 30])
    """
    magnitude = 10.0 ** math.floor(math.log10(horizon / MOST_STEPS))
    steps = [factor * magnitude for factor in (1, 2, 5, 10)]
    if unit in DAYS_PER_UNIT:
        month = DAYS_PER_UNIT["months"] / DAYS_PER_UNIT[unit]
        calendar = [months * month for months in (1, 3, 6, 12, 24, 60, 120)]
        steps = [step for step in calendar[::-1] if horizon / step >= FEWEST_STEPS][:1] + steps
        steps = [step for step in calendar[3:] if horizon / step >= FEWEST_STEPS] + steps
    step = next(step for step in steps if horizon / step <= MOST_STEPS)
    times = [step * count for count in range(1, math.ceil(horizon / step - 0.05))]
    # Whole days stay whole, so that the times can be typed again.
    return [*(float(round(t, 0 if step >= 20 else 10)) for t in times), horizon]
