"""The names under which a file that is to be scored may give a model's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.spec.schema import Checkboxes, Choice, Number, Option, Question, Schema
from clinrisk.spec.units import other_units
from clinrisk.tables.columns import Columns, Factorized, codes_in
from clinrisk.tables.formats.numbers import ColumnRoles
from clinrisk.tables.quantities import parse_quantity


@dataclass(frozen=True)
class _Alias:
    """The schema's column that a header stands for, and the unit that the header states."""

    column: str
    question: Question
    unit: str = ""


class Headers:
    """A column may be headed by the form's own wording, if that fits no other column."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        sources = [question.source for question in schema.asked]
        taken = set(map(cells.name_key, [*schema.columns, *sources, *schema.excluded]))
        candidates: dict[str, dict[str, _Alias]] = {}
        for question in schema.asked:
            for header, alias in _aliases(question):
                for key in {cells.name_key(header), _unaccented(header)} - taken:
                    candidates.setdefault(key, {}).setdefault(alias.column, alias)
        self._aliases = {
            key: fits.popitem()[1] for key, fits in candidates.items() if len(fits) == 1
        }

    @property
    def names(self) -> list[str]:
        """Every header that may matter."""
        groups = [question.source for question in self.schema.asked]
        return [*self.schema.columns, *groups, *self._aliases]

    def roles(self, copied: Sequence[str] = ()) -> ColumnRoles:
        questions = {key: alias.question for key, alias in self._aliases.items()}
        questions |= {cells.name_key(q.source): q for q in self.schema.asked}
        numbers = frozenset(
            key
            for key, question in questions.items()
            if isinstance(question, Number) or (isinstance(question, Choice) and question.bands)
        )
        codes = frozenset(questions) - numbers
        return ColumnRoles(numbers, codes, frozenset(map(cells.name_key, copied)))

    def matches(self, table: pd.DataFrame) -> dict[str, _Alias]:
        """The headers that stand for a column which the table has under no other name."""
        columns, claims = Columns(table), dict[str, list[tuple[str, _Alias]]]()
        for header in table.columns:
            alias = self._aliases.get(cells.name_key(header))
            if alias and alias.column not in columns:
                claims.setdefault(alias.column, []).append((header, alias))
        return dict(headers[0] for headers in claims.values() if len(headers) == 1)

    def notes(self, table: pd.DataFrame) -> list[str]:
        """A header of one word, such as Weight, doesn't say its unit, so the user is told it."""
        notes = []
        for header, alias in self.matches(table).items():
            if isinstance(alias.question, Number) and not alias.unit and alias.question.unit:
                notes.append(
                    f"The column '{header}' was read as '{alias.column}', with plain numbers in "
                    f"{alias.question.unit}."
                )
        return notes

    def renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table under the schema's names, with any header's unit moved into its cells."""
        if not (matches := self.matches(table)):
            return table
        table = table.rename(columns={header: alias.column for header, alias in matches.items()})
        for alias in matches.values():
            if alias.unit:
                table[alias.column] = _with_unit(table[alias.column], alias)
        return table


def _unaccented(header: str) -> str:
    return cells.name_key(cells.without_accents(cells.plain_punctuation(header).casefold()))


def _wordings(asked: Question | Option) -> list[str]:
    return list(filter(None, (asked.name, asked.label, asked.short, asked.column)))


def _aliases(question: Question) -> Iterator[tuple[str, _Alias]]:
    if isinstance(question, Checkboxes):
        for option in question.options:
            alias = _Alias(question.option_column(option), question)
            yield from ((wording, alias) for wording in _wordings(option))
    numbers = question.bands if isinstance(question, Choice) else question
    # Under the form's wording, nothing says whether a number is on the file's scale or the form's.
    if getattr(numbers, "scale", 1) != 1:
        return
    for wording in _wordings(question):
        yield wording, _Alias(question.source, question)
        if isinstance(question, Number) and question.unit:
            for unit in (question.unit, *other_units(question.unit)):
                yield f"{wording} ({unit})", _Alias(question.source, question, unit)


def _with_unit(column: pd.Series, alias: _Alias) -> Array:
    distinct = Factorized.of(column)
    missing = set(map(cells.key, codes_in(column, alias.question.missing)))
    texts = []
    for cell, key in zip(distinct.values, distinct.keys, strict=True):
        quantity = parse_quantity(cell)
        bare = quantity and not quantity.unit and key not in missing
        texts.append(f"{cell} {alias.unit}" if bare else cell)
    return np.array(texts, dtype=object)[distinct.row_codes]
