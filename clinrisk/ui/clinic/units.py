"""Metric and US units for height and weight."""

from dataclasses import dataclass

from clinrisk.spec.schema import METRES_PER_UNIT, Number

METRES_PER_INCH = 0.0254
KILOGRAMS_PER_POUND = 0.45359237


@dataclass(frozen=True)
class Unit:
    """A unit to type in. Its size is in the schema's unit."""

    name: str
    size: float = 1.0
    with_feet: bool = False

    def describe(self, value: float) -> str:
        """A value that is in the schema's unit, worded in this one.

        >>> Unit("in", METRES_PER_INCH, with_feet=True).describe(1.78)
        '5 ft 10 in'
        """
        if self.with_feet:
            feet, inches = divmod(round(value / self.size), 12)
            return f"{feet} ft {inches} in"
        return f"{round(value / self.size) if self.size != 1 else value:g} {self.name}".strip()


def is_height(question: Number) -> bool:
    named = "height" in f"{question.name} {question.label}".casefold()
    return named and question.unit in METRES_PER_UNIT


def has_us_unit(question: Number) -> bool:
    return is_height(question) or question.unit == "kg"


def entry_unit(question: Number, *, us: bool) -> Unit:
    if is_height(question):
        name, metres = ("in", METRES_PER_INCH) if us else ("cm", 0.01)
        return Unit(name, metres / METRES_PER_UNIT[question.unit], with_feet=us)
    if us and question.unit == "kg":
        return Unit("lb", KILOGRAMS_PER_POUND)
    return Unit(question.unit)
