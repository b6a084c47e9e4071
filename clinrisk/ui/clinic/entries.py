"""Reads what was typed into a number's fields.

These are text fields, because a browser's number field drops a comma and so reads 0,5 as 5.
"""

import re
from dataclasses import dataclass, replace

from clinrisk.assessment import sentences
from clinrisk.base.errors import ClinriskError, shorten
from clinrisk.report.entry_units import Unit
from clinrisk.spec.units import convert
from clinrisk.tables.quantities import parse_quantity


@dataclass(frozen=True)
class Entry:
    """The text of each of a unit's fields, and either its number in that unit or its problem."""

    unit: Unit
    texts: tuple[str, ...]
    number: float | None = None
    problem: str = ""
    # The same text read in the form's new unit, until the clinician says which unit was meant.
    reread: "Entry | None" = None
    # Whether the clinician has said that `unit` was meant, although the form's unit had changed.
    is_confirmed: bool = False

    @property
    def value(self) -> float | None:
        """The number in the schema's unit. It is unknown while its own unit is in doubt."""
        return None if self.number is None or self.reread else self.unit.to_schema(self.number)

    def under(self, unit: Unit) -> "Entry":
        """The entry on a form whose unit is now `unit`.

        Its unit is in doubt if its text can be read in both: "120" can, and "120 kg" can't. Nor can
        feet with inches, which are two numbers.
        """
        if unit == self.unit or self.is_confirmed:
            return self
        text = " ".join(self.texts).strip()
        reread = read_entry(unit, ("", text) if unit.with_feet else (text,))
        if self.problem:
            return reread
        return self if reread.problem else replace(self, reread=reread)

    def converted(self, unit: Unit) -> float:
        """The number in another unit, rounded."""
        assert self.number is not None
        return unit.from_schema(self.unit.to_schema(self.number))

    def with_conversion(self, unit: Unit) -> str:
        return sentences.CONVERTED(typed=self, converted=unit.words(self.converted(unit)))

    @property
    def as_one_number(self) -> str:
        """Inches are left as typed: "176 in" is easier to recognize than "14 ft 8 in"."""
        return str(replace(self, unit=replace(self.unit, with_feet=False)))

    def __str__(self) -> str:
        if self.number is not None:
            return self.unit.words(self.number)
        parts = zip(self.texts, self.unit.fields, strict=True)
        in_units = " ".join(f"{text} {name}" for text, name in parts if text)
        return f"“{shorten(in_units if self.unit.with_feet else self.texts[0], 30)}”"


def read_entry(unit: Unit, texts: tuple[str, ...], *, needs_inches: bool = False) -> Entry:
    """With `needs_inches`, feet alone are an unfinished entry and not a whole number of feet."""
    try:
        numbers = [read_number(text, name) for text, name in zip(texts, unit.fields, strict=True)]
        number = _inches(numbers[0], numbers[1], needs_inches) if unit.with_feet else numbers[0]
    except ClinriskError as error:
        return Entry(unit, texts, problem=str(error))
    return Entry(unit, texts, number)


def read_baseline(text: str) -> Entry:
    """A baseline risk, in percent."""
    entry = read_entry(Unit("%", 0.01), (text,))
    if entry.number is None or 0 < entry.number < 100:
        return entry
    return Entry(entry.unit, entry.texts, problem=sentences.BAD_BASELINE)


def read_number(text: str, unit: str = "") -> float | None:
    """A number with either decimal mark, and perhaps its field's unit. None if it is blank.

    >>> read_number("0,5"), read_number(",5"), read_number("2.5%", "%"), read_number(" ")
    (0.5, 0.5, 2.5, None)
    """
    if not (text := text.strip()):
        return None
    quantity = parse_quantity(re.sub(r"^,", "0,", text))
    if (
        quantity
        and not quantity.limit
        and (not quantity.unit or convert(1, quantity.unit, unit) == 1)
    ):
        return quantity.value
    if re.fullmatch(r"[-+]?\d+,\d{3}", text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise ClinriskError(sentences.AMBIGUOUS_NUMBER(text=text, whole=whole, decimal=decimal))
    in_unit = f" in {unit}" if unit else ""
    raise ClinriskError(sentences.NOT_A_NUMBER(in_unit=in_unit))


def _inches(feet: float | None, inches: float | None, needs_inches: bool) -> float | None:
    if (feet or 0) < 0 or (inches or 0) < 0:
        raise ClinriskError(sentences.NEGATIVE_HEIGHT)
    if feet is None:
        return inches
    # 5.10 is more likely to mean 5 ft 10 in than 5.1 ft.
    if not feet.is_integer():
        raise ClinriskError(sentences.PARTIAL_FEET)
    if feet and (inches or 0) >= 12:
        raise ClinriskError(sentences.TOO_MANY_INCHES)
    if inches is None and needs_inches:
        raise ClinriskError("Give the inches too, even if they are 0.")
    return 12 * feet + (inches or 0)
