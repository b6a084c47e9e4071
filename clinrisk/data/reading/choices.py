"""Reads the cells of a choice, or of one checkbox option's column."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import listing, nearest, shorten
from clinrisk.data.problems import Problem, problems_of_cells
from clinrisk.data.reading.numbers import Reading, as_written, read_numbers
from clinrisk.data.reading.ranges import Ranges
from clinrisk.spec.levels import catch_all_position
from clinrisk.spec.schema import Bands, Checkboxes, Choice, Number, Question
from clinrisk.spec.units import subject_of
from clinrisk.tables.columns import Factorized, with_synonyms

Spellings = Sequence[tuple[str, float]]
MOST_SUGGESTIONS = 500


class Vocabulary:
    """The meaning of each accepted spelling. A closer match wins, and a tie matches nothing.

    A code comes before a label, and NaN is the meaning of a missing-data code.
    """

    def __init__(self, codes: Spellings, labels: Spellings = ()) -> None:
        self._tiers: list[tuple[Callable[[str], str], dict[str, float]]] = []
        for spellings in (codes, labels):
            exact = {cells.code_key(text): meaning for text, meaning in spellings}
            # 1882.0 is the level 1882, even beside a level 01882.
            canonical = {
                text: meaning for text, meaning in exact.items() if text == cells.key(text)
            }
            by_key = _unambiguous(cells.key, spellings) | canonical
            self._tiers += [(cells.code_key, exact), (cells.key, by_key)]
        self.exact = {cells.code_key(text) for text, _ in (*codes, *labels)}
        self.by_key = self._tiers[3][1] | self._tiers[1][1]
        for to_key in (cells.loose_key, _with_decimal_point, _without_thousands):
            self._tiers.append((to_key, _unambiguous(to_key, [*codes, *labels])))

    def meaning(self, cell: str) -> float | None:
        for to_key, meanings in self._tiers:
            if (meaning := meanings.get(to_key(cell))) is not None:
                return meaning
        return None


def _unambiguous(to_key: Callable[[str], str], spellings: Spellings) -> dict[str, float]:
    by_key: dict[str, set[float]] = {}
    for text, meaning in spellings:
        by_key.setdefault(to_key(text), set()).add(meaning)
    return {key: meanings.pop() for key, meanings in by_key.items() if len(meanings) == 1}


def _with_decimal_point(text: str) -> str:
    return cells.loose_key(re.sub(r"(?<=\d),(?!\d{3}(?!\d))(?=\d)", ".", text))


def _without_thousands(text: str) -> str:
    return cells.loose_key(re.sub(r"(?<=\d)(?<!\b0)[,. '’](?=\d{3}(?!\d))", "", text))


def is_unknown(cell: str) -> bool:
    return cells.key(cell) in cells.BLANK or cells.loose_key(cell) in cells.STATED_UNKNOWN


def read_choice(question: Choice, column: pd.Series, whole: pd.Series | None) -> Reading:
    """If `column` is a chunk of a file, `whole` has the distinct cells of the whole column."""
    if question.bands:
        return _read_bands(question, question.bands, column)
    levels = list(enumerate(question.levels))
    codes = [(code, float(index)) for index, level in levels for code in level.file_codes]
    labels = [(level.label, float(index)) for index, level in levels]
    return CodedReader(question.name, question, codes, labels).read(column, whole)


class CodedReader:
    """Reads a column with one answer to a cell. `labels` are in the order of their meanings."""

    def __init__(
        self, name: str, question: Choice | Checkboxes, codes: Spellings, labels: Spellings
    ) -> None:
        self.name, self.codes = name, codes
        self.choice = question if isinstance(question, Choice) else None
        self.ranges = Ranges.of(self.choice) if self.choice else None
        self.missing = set(map(cells.key, question.missing))
        self.vocabulary = Vocabulary([*codes, *((c, math.nan) for c in question.missing)], labels)
        self.labels = [label for label, _ in labels]
        self.label_of = {code: self.labels[int(meaning)] for code, meaning in codes if code}

    def read(self, column: pd.Series, whole: pd.Series | None) -> Reading:
        distinct = Factorized.of(column)
        present = (distinct if whole is None else Factorized.of(whole)).keys
        declared = {k: v for k, v in self.vocabulary.by_key.items() if k not in self.missing}
        answers = [key for key in present if key not in self.missing]
        synonyms = with_synonyms(declared, answers, subject_of(self.choice) if self.choice else "")
        is_text = not pd.api.types.is_numeric_dtype(column)
        confusable = {} if is_text else self._confusable_as_numbers()
        values, unmatched = np.full(len(distinct.values), np.nan), 0
        reasons, pooled, limits = ([""] * len(values) for _ in range(3))
        for code, (cell, key) in enumerate(zip(distinct.values, distinct.keys, strict=True)):
            meaning = self._meaning(cell, synonyms.get(key))
            if key in confusable:
                reasons[code] = f"{cell} may be any of {confusable[key]}: give this column as text"
            elif meaning is not None and not (is_text and self._is_another_code(cell)):
                values[code] = meaning
            elif (end := self._nearest_grade(key)) is not None:
                values[code] = end
                limits[code] = (
                    f"{cell} is beyond the known grades, and counts as {self.labels[end]}"
                )
            elif self.choice and (other := catch_all_position(self.choice, cell)) is not None:
                values[code], pooled[code] = other, counts_as(cell, self.labels[other])
            else:
                # Spelling suggestions are slow, and a long run of them means the wrong column.
                unmatched += 1
                reasons[code] = self._reason(cell, suggest=unmatched <= MOST_SUGGESTIONS)
        return Reading(
            values[distinct.row_codes],
            problems_of_cells(self.name, reasons, distinct.row_codes),
            limits=problems_of_cells(self.name, limits, distinct.row_codes),
            pooled=problems_of_cells(self.name, pooled, distinct.row_codes),
        )

    def _nearest_grade(self, key: str) -> int | None:
        """The end level that a grade lies next to. 0, 8 and 9 often mean "not graded"."""
        number = cells.number(key)
        if not (self.choice and self.choice.graded and number in range(1, 8)):
            return None
        grades = {
            g: int(level) for code, level in self.codes if (g := cells.number(code)) is not None
        }
        neighbours = {min(grades) - 1: min(grades), max(grades) + 1: max(grades)} if grades else {}
        return grades[neighbours[number]] if number in neighbours else None

    def _meaning(self, cell: str, synonym: float | None) -> float | None:
        for meaning in (self.vocabulary.meaning(cell), synonym):
            if meaning is not None:
                return meaning
        if is_unknown(cell):
            return math.nan
        return self.ranges.level_of(cell) if self.ranges else None

    def _is_another_code(self, cell: str) -> bool:
        """Among exact codes with a catch-all level, an unlisted 250.10 is not the level 250.1."""
        if not (self.choice and self.choice.exact_codes) or cells.number(cell) is None:
            return False
        listed = not self.vocabulary.exact.isdisjoint({cell, cell.removesuffix(".0")})
        pools = any(level.catch_all for level in self.choice.levels)
        return pools and not listed and cells.key(cell) not in self.missing

    def _confusable_as_numbers(self) -> dict[str, str]:
        """Codes such as 250.1 and 250.10, which a column of numbers can't tell apart."""
        alike: dict[str, dict[float, str]] = {}
        for code, meaning in self.codes:
            if not re.match(r"0\d", code):
                alike.setdefault(cells.key(code), {})[meaning] = code
        return {key: listing(codes.values()) for key, codes in alike.items() if len(codes) > 1}

    def _reason(self, cell: str, *, suggest: bool) -> str:
        if self.ranges and re.search(r"\d", cell):
            return f"'{shorten(cell)}' is not in one band, expected {listing(self.labels, 4)}"
        return not_a_level(cell, self.labels, self.label_of.items(), suggest=suggest)


def counts_as(cell: str, label: str) -> str:
    return f"'{shorten(cell)}' is not a listed answer, and counts as '{label}'"


def not_a_level(
    cell: str, labels: list[str], codes: Iterable[tuple[str, str]], *, suggest: bool
) -> str:
    """The reason for a flag. It names labels, also where a code, paired with one, is nearest."""
    known = dict(codes) | {label: label for label in labels}
    close = nearest(cell, known) if suggest else None
    hint = f"the nearest is '{known[close]}'" if close else f"expected {listing(labels, 4)}"
    return f"'{shorten(cell)}' is not a known answer, {hint}"


def _read_bands(question: Choice, bands: Bands, column: pd.Series) -> Reading:
    """A cell may hold a number, or the label of its band."""
    labels = Vocabulary([(level.label, place) for place, level in enumerate(question.levels)])
    distinct = Factorized.of(column)
    # Most cells are plain numbers, which need none of the looser comparisons.
    places = [
        labels.meaning(cell) if cells.number(key) is None else labels.by_key.get(key)
        for cell, key in zip(distinct.values, distinct.keys, strict=True)
    ]
    named = [cell for cell, place in zip(distinct.values, places, strict=True) if place is not None]
    fields = question.model_dump(include={"name", "label", "column"})
    fields |= bands.model_dump(exclude={"cuts", "usual"}) | {"missing": (*question.missing, *named)}
    number = Number.parse(fields, "the bands")
    reading = read_numbers(number, column, banded=True)
    if bands.usual:
        (low, high), values = np.array(bands.usual, np.float32), reading.values.astype(np.float32)
        if len(rows := np.flatnonzero((values < low) | (values > high))):
            reason = " is beyond nearly all of the training data, and counts as the nearest band"
            written = as_written(number, values, rows, column)
            reading.limits.append(Problem(question.name, rows, written + reason))
    by_label = np.array(places, dtype=float)[distinct.row_codes]
    reading.values = np.where(
        np.isnan(reading.values), by_label, band_of(reading.values, bands.cuts)
    )
    return reading


def plausible_cells(question: Question, column: pd.Series) -> Array:
    """A mask of the cells that a number, or a choice with bands, would use."""
    if isinstance(question, Choice):
        return ~np.isnan(read_choice(question, column, None).values)
    assert isinstance(question, Number)
    return ~np.isnan(read_numbers(question, column).values)


def band_of(values: Array, cuts: tuple[float, ...]) -> Array:
    """In the answer matrix's precision, so that a file and a matrix agree at the edges."""
    bands = np.searchsorted(np.array(cuts, np.float32), values.astype(np.float32), side="right")
    return np.where(np.isnan(values), np.nan, bands)
