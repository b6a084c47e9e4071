"""Reads a table into an answer matrix, and says what could not be used."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, counted, listing, nearest, shorten
from clinrisk.data.columns import (
    LARGEST_NUMBER,
    UNREADABLE,
    Columns,
    Factorized,
    parse_numbers,
    with_synonyms,
)
from clinrisk.data.layout import Item, Layout
from clinrisk.spec.schema import Bands, Checkboxes, Choice, Number, question_columns

QUOTED_CELLS = 3
NOTHING_TICKED = frozenset({"none", "none of these", "none of the above"})


@dataclass(frozen=True)
class Problem:
    """Cells of one question that were treated as unknown, with the reason for each."""

    question: str
    rows: Array
    reasons: Array
    # Further cells, which are only counted.
    unlisted: int = 0


@dataclass
class Answers:
    values: Array
    problems: list[Problem] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)

    def report(self, question: str, rows: Array, reasons: list[str] | Array) -> None:
        if len(rows):
            self.problems.append(Problem(question, rows, np.array(reasons, dtype=object)))

    def report_implausible(self, question: Number, values: Array) -> Array:
        """Report the values outside the question's range, and return their rows."""
        low = -LARGEST_NUMBER if question.min is None else question.min
        high = LARGEST_NUMBER if question.max is None else question.max
        # The slack keeps a value on the limit inside it after a change of unit or precision.
        rows = np.flatnonzero((values < low - abs(low) * 1e-6) | (values > high + abs(high) * 1e-6))
        expected = plausible_range(question)
        reasons = [f"{value:.6g} is implausible, expected {expected}" for value in values[rows]]
        self.report(question.name, rows, reasons)
        return rows

    def derive(self, layout: Layout) -> None:
        layout.derive(self.values)
        for index, inputs in layout.derived.items():
            question = layout.items[index].question
            assert isinstance(question, Number)
            # One of the inputs is wrong, and nothing says which.
            rows = self.report_implausible(question, self.values[:, index])
            self.values[rows[:, None], [index, *inputs]] = np.nan
            self.values[~np.isfinite(self.values[:, index]), index] = np.nan

    def flags(self) -> Array:
        """For each row, the text of its problems."""
        flags = np.full(len(self.values), "", dtype=object)
        for problem in self.problems:
            before = flags[problem.rows]
            joined = np.where(before == "", before, before + "; ")
            flags[problem.rows] = joined + f"{problem.question}: " + problem.reasons
        return flags

    def of_rows(self, kept: Array) -> "Answers":
        """Only some rows' values and problems. The problems keep their original row numbers."""
        problems = [
            Problem(problem.question, problem.rows[own], problem.reasons[own])
            for problem in self.problems
            if (own := kept[problem.rows]).any()
        ]
        return Answers(self.values if kept.all() else self.values[kept], problems, self.absent)

    def warnings(self, *, quote_cells: bool = True) -> list[str]:
        lines = []
        if self.absent:
            lines.append(
                f"The table has no column for {listing(self.absent, 50)}: "
                "treated as unknown in every row."
            )
        for problem in self.problems:
            examples = zip(problem.rows[:QUOTED_CELLS], problem.reasons, strict=False)
            quoted = "; ".join(f"row {row + 1}: {reason}" for row, reason in examples)
            lines.append(
                f"{problem.question}: {counted(len(problem.rows) + problem.unlisted, 'cell')} "
                f"treated as unknown "
                f"({quoted if quote_cells else 'unreadable or implausible'})."
            )
        return lines


def joined_problems(earlier: list[Problem], later: list[Problem], offset: int) -> list[Problem]:
    """One problem for each question, with a few cells to quote. `later` follows `offset` rows."""
    joined = {problem.question: problem for problem in earlier}
    for problem in later:
        old = joined.get(problem.question, Problem("", problem.rows[:0], problem.reasons[:0]))
        rows, reasons = np.r_[old.rows, problem.rows + offset], np.r_[old.reasons, problem.reasons]
        first = rows.argsort(kind="stable")[:QUOTED_CELLS]
        unlisted = old.unlisted + len(rows) - len(first)
        joined[problem.question] = Problem(problem.question, rows[first], reasons[first], unlisted)
    return list(joined.values())


def read_answers(
    layout: Layout, table: pd.DataFrame, distinct: Mapping[str, pd.Series] | None = None
) -> Answers:
    """If the table is a piece of a file, `distinct` has the cells of each whole column."""
    columns = Columns(table)
    expected = [name for question in layout.schema.asked for name in question_columns(question)]
    if not any(name in columns for name in expected):
        raise ClinriskError(
            f"The table shares no column with the model, which reads {listing(expected)}. "
            f"The table has {listing(table.columns)}. Rename its columns or choose another model."
        )
    reader = _Reader(layout, columns, Answers(layout.blank(len(table))), distinct)
    for question in layout.schema.asked:
        items = layout.by_question[question.name]
        if isinstance(question, Checkboxes):
            reader.read_checkboxes(question, items)
        elif question.source not in columns:
            reader.answers.absent.append(question.source)
        elif isinstance(question, Number):
            reader.answers.values[:, items[0].index] = reader.numbers(question)
        elif question.bands:
            reader.read_bands(question, question.bands, items[0])
        else:
            reader.read_choice(question, items[0])
    reader.answers.derive(layout)
    return reader.answers


def typed_answers(layout: Layout, values: Array) -> Answers:
    """Check answers that are already a matrix, as a form's are. A file's codes don't apply."""
    answers = Answers(values.copy())
    for question in layout.schema.asked:
        items = layout.by_question[question.name]
        own = answers.values[:, items[0].index : items[-1].index + 1]
        if isinstance(question, Number):
            own[answers.report_implausible(question, own[:, 0])] = np.nan
        elif isinstance(question, Checkboxes) and question.none_is_unknown:
            own[~(own == 1).any(axis=1)] = np.nan
    answers.derive(layout)
    return answers


def write_answers(layout: Layout, values: Array) -> pd.DataFrame:
    """The table that `read_answers` reads as these answers, in the file's columns and codes."""
    table = {}
    for item in layout.asked:
        column, question = values[:, item.index], item.question
        if isinstance(question, Number):
            # Through text, so that a float32 1.7 is written as 1.7.
            table[item.column] = column.astype(str).astype(np.float64) / question.scale
            continue
        if isinstance(question, Choice):
            codes = [level.file_codes[0] for level in question.levels]
        else:
            codes = [next(filter(None, question.unticked), "0"), (*question.ticked, "1")[0]]
        positions = np.nan_to_num(column, nan=-1).astype(int)
        table[item.column] = pd.array(np.array([*codes, None])[positions], dtype="str")
    return pd.DataFrame(table)


def band_of(values: Array, cuts: tuple[float, ...]) -> Array:
    """In the answer matrix's precision, so that a file and a matrix agree at the edges."""
    bands = np.searchsorted(np.array(cuts, np.float32), values.astype(np.float32), side="right")
    return np.where(np.isnan(values), np.nan, bands)


def plausible_range(question: Number) -> str:
    unit = f" {question.unit}" if question.unit else ""
    if question.min is not None and question.max is not None:
        return f"{question.min:g} to {question.max:g}{unit}"
    if question.min is not None:
        return f"at least {question.min:g}{unit}"
    return f"at most {LARGEST_NUMBER if question.max is None else question.max:g}{unit}"


def split_cell(cell: str, separators: str) -> Iterator[str]:
    """The parts of a delimited cell. A separator inside brackets is part of an option's name."""
    part = rf"(?:\([^()]*\)|[^{re.escape(separators)}])+"
    return (text for match in re.findall(part, cell) if (text := cells.tidy(match)))


@dataclass
class _Reader:
    layout: Layout
    columns: Columns
    answers: Answers
    distinct: Mapping[str, pd.Series] | None

    def numbers(self, question: Number) -> Array:
        column = self.columns.get(question.source)
        raw, unreadable = parse_numbers(column, question.missing)
        with np.errstate(over="ignore"):
            values = raw * question.scale
        if question.recode:
            recode = {cells.key(code): value for code, value in question.recode.items()}
            recoded = Factorized.of(column).spread(lambda key: recode.get(key, np.nan))
            values = np.where(np.isnan(recoded), values, recoded)
            unreadable &= np.isnan(recoded)
        rows = np.flatnonzero(unreadable)
        reasons = [f"{listing([cell])} is not a number" for cell in column.iloc[rows]]
        self.answers.report(question.name, rows, reasons)
        values[self.answers.report_implausible(question, values)] = np.nan
        return values

    def read_bands(self, question: Choice, bands: Bands, item: Item) -> None:
        """A cell may hold a number, or the label of its band."""
        labels = {cells.key(level.label): place for place, level in enumerate(question.levels)}
        named = Factorized.of(self.columns.get(question.source)).spread(
            lambda key: labels.get(key, np.nan)
        )
        fields = question.model_dump(include={"name", "column"}) | bands.model_dump(
            exclude={"cuts"}
        )
        values = self.numbers(
            Number.parse(fields | {"missing": (*question.missing, *labels)}, "the bands")
        )
        self.answers.values[:, item.index] = np.where(
            np.isnan(values), named, band_of(values, bands.cuts)
        )

    def read_choice(self, question: Choice, item: Item) -> None:
        levels = list(enumerate(question.levels))
        meanings = {cells.key(level.label): float(index) for index, level in levels}
        meanings |= {cells.key(code): index for index, level in levels for code in level.file_codes}
        known = [code for level in question.levels for code in level.file_codes]
        self._read_coded(item, question.name, meanings, known)

    def _read_coded(
        self, item: Item, name: str, meanings: dict[str, float], known: list[str]
    ) -> None:
        chunk = self.columns.get(item.column)
        column = Factorized.of(chunk)
        whole = Factorized.of(self.distinct[str(chunk.name)]) if self.distinct else column
        missing = set(map(cells.key, item.question.missing))
        meanings = with_synonyms(meanings, [key for key in whole.keys if key not in missing])
        meanings = dict.fromkeys(cells.BLANK, np.nan) | meanings | dict.fromkeys(missing, np.nan)
        values = column.spread(lambda key: meanings.get(key, UNREADABLE))
        rows = np.flatnonzero(values == UNREADABLE)
        codes, positions = np.unique(column.row_codes[rows], return_inverse=True)
        # Spelling suggestions are slow, and past a few dozen the column is simply the wrong one.
        reasons = [
            _not_a_level(column.values[code], known, suggest=rank < 50)
            for rank, code in enumerate(codes)
        ]
        self.answers.report(name, rows, np.array(reasons, dtype=object)[positions])
        values[rows] = np.nan
        self.answers.values[:, item.index] = values

    def read_checkboxes(self, question: Checkboxes, items: list[Item]) -> None:
        if question.separators and question.source in self.columns:
            self._read_delimited(question, items)
        elif question.separators and not any(item.column in self.columns for item in items):
            self.answers.absent.append(question.source)
        else:
            ticked, unticked = question.ticked or ("1",), question.unticked or ("0",)
            unticked += () if any(unticked) else ("0",)
            meanings = {"yes": 1.0, "no": 0.0} | dict.fromkeys(map(cells.key, ticked), 1.0)
            # Beside a cell that may be blank for "none", a blank option column is still unknown.
            codes = filter(None, unticked) if question.separators else unticked
            meanings |= dict.fromkeys(map(cells.key, codes), 0.0)
            for item in items:
                if item.column in self.columns:
                    self._read_coded(item, item.column, meanings, [*ticked, *unticked, "Yes", "No"])
                else:
                    self.answers.absent.append(item.column)
        if question.none_is_unknown:
            group = self.answers.values[:, items[0].index : items[-1].index + 1]
            group[~((group == 1).any(axis=1) | self._ticks_unasked(question))] = np.nan

    def _ticks_unasked(self, question: Checkboxes) -> Array:
        """Whether each row ticks an option that the form doesn't ask."""
        found = np.zeros(len(self.answers.values), dtype=bool)
        if question.separators and question.source in self.columns and question.unasked:
            column = Factorized.of(self.columns.get(question.source))
            unasked = set(map(cells.key, question.unasked))
            parts = ([cell, *split_cell(cell, question.separators)] for cell in column.values)
            return np.array([not unasked.isdisjoint(map(cells.key, own)) for own in parts])[
                column.row_codes
            ]
        ticked = cells.YES | set(map(cells.key, question.ticked or ("1",)))
        for name in question.unasked:
            if name in self.columns:
                found |= Factorized.of(self.columns.get(name)).spread(ticked.__contains__) == 1
        return found

    def _read_delimited(self, question: Checkboxes, items: list[Item]) -> None:
        column = Factorized.of(self.columns.get(question.source))
        positions = {
            cells.key(code): position
            for position, option in enumerate(question.options)
            for code in (option.name, *option.codes)
        }
        names = [option.name for option in question.options]
        nothing = NOTHING_TICKED | set(map(cells.key, question.unticked))
        blank = (cells.BLANK | set(map(cells.key, question.missing))) - nothing
        unasked = set(map(cells.key, question.unasked))
        ticks = np.zeros((len(column.values), len(items)), dtype=np.float32)
        reasons = np.full(len(column.values), "", dtype=object)
        for code, (cell, key) in enumerate(zip(column.values, column.keys, strict=True)):
            if key in blank:
                ticks[code] = np.nan
                continue
            for part in (
                [cell]
                if key in positions or key in unasked
                else split_cell(cell, question.separators)
            ):
                if cells.key(part) in positions:
                    ticks[code, positions[cells.key(part)]] = 1
                elif cells.key(part) not in nothing | unasked:
                    reasons[code] = _not_a_level(part, names, suggest=code < 500)
            if reasons[code]:
                # The odd part may be a misspelling of any option that isn't ticked.
                ticks[code, ticks[code] == 0] = np.nan
        rows = np.flatnonzero((reasons != "")[column.row_codes])
        self.answers.report(question.name, rows, reasons[column.row_codes[rows]])
        self.answers.values[:, items[0].index : items[-1].index + 1] = ticks[column.row_codes]


def _not_a_level(cell: str, known: list[str], *, suggest: bool) -> str:
    close = nearest(cell, known) if suggest else None
    hint = f"the nearest is '{close}'" if close else f"expected {listing(known, 4)}"
    return f"'{shorten(cell)}' is not a known answer, {hint}"
