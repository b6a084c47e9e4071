"""Metric and US units for height and weight."""

from dataclasses import dataclass

from clinrisk.data.layout import Item
from clinrisk.data.units import convert
from clinrisk.report.words import item_answer
from clinrisk.spec.schema import METRES_PER_UNIT, Number


@dataclass(frozen=True)
class Unit:
    """A unit to type in. Its size is in the schema's unit."""

    name: str
    size: float = 1.0
    with_feet: bool = False

    def describe(self, value: float) -> str:
        """A value that is in the schema's unit, worded in this one.

        >>> Unit("in", 0.0254, with_feet=True).describe(1.78)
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
        name = "in" if us else "cm"
    else:
        name = "lb" if us and question.unit == "kg" else question.unit
    return Unit(name, convert(1, name, question.unit) or 1.0, with_feet=us and is_height(question))


def in_entry_unit(item: Item, value: float, *, us: bool) -> str:
    """A number for a message, in the unit in which the form asks for it."""
    assert isinstance(item.question, Number)
    unit = entry_unit(item.question, us=us)
    return item_answer(item, value) if unit.size == 1 else unit.describe(value)
