"""Metric and US units for height and weight."""

import math
from dataclasses import dataclass

from clinrisk.data.units import convert
from clinrisk.spec.schema import METRES_PER_UNIT, Number


@dataclass(frozen=True)
class Unit:
    """A unit to type in. Its size is in the schema's unit."""

    name: str
    size: float = 1.0
    with_feet: bool = False

    @property
    def fields(self) -> tuple[str, ...]:
        """The unit of each field that a number is typed into."""
        return ("ft", "in") if self.with_feet else (self.name,)

    def texts(self, number: float) -> tuple[str, ...]:
        """A number in this unit, as the text of each field."""
        parts = divmod(number, 12) if self.with_feet else (number,)
        return tuple(f"{round(part, 12):.10g}" for part in parts)

    def words(self, number: float) -> str:
        parts = zip(self.texts(number), self.fields, strict=True)
        return " ".join(f"{text} {name}".strip() for text, name in parts)

    def from_schema(self, value: float) -> float:
        """A value that is in the schema's unit, rounded to a tenth of this one."""
        return round(value / self.size, 1)

    def limit(self, value: float, *, upper: bool) -> str:
        """A limit that is in the schema's unit, rounded inwards so that it is itself allowed.

        >>> Unit("lb", 0.45359237).limit(350, upper=True)
        '771.6 lb'
        >>> Unit("in", 0.0254, with_feet=True).limit(0.9, upper=False)
        '2 ft 11.5 in'
        """
        if self.size == 1:
            return self.words(value)
        tenths = round(10 * value / self.size, 6)
        return self.words((math.floor(tenths) if upper else math.ceil(tenths)) / 10)


def is_height(question: Number) -> bool:
    named = "height" in f"{question.name} {question.label}".casefold()
    return named and question.unit in METRES_PER_UNIT


def has_us_unit(question: Number) -> bool:
    return is_height(question) or question.unit == "kg"


def entry_unit(question: Number, *, us: bool) -> Unit:
    if is_height(question):
        name = "in" if us else "cm"
    else:
        name = "lb" if us and question.unit == "kg" else question.unit
    return Unit(name, convert(1, name, question.unit) or 1.0, with_feet=us and is_height(question))
