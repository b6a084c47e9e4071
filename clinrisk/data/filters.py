"""Row filters: reading a rule such as `year<1990`, and applying it to a table."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Cure, Quoted
from clinrisk.base.seals import unsealed
from clinrisk.spec.schema import Filter, Schema
from clinrisk.tables.amounts import OTHER_COLUMN, AmountReader
from clinrisk.tables.codebook import column_info, spellings
from clinrisk.tables.columns import Columns, Factorized
from clinrisk.tables.dates import day_number, read_dates

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DATE = r"\d{4}-\d\d-\d\d"
# The column has no "=", so that in `size=<=20` the value is "<=20".
_RANGE = re.compile(rf"([^=]+?)\s*([<>]=?)\s*({_DATE}|[-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*")


def parse_rules(rules: Iterable[str], action: str = "keep") -> list[Filter]:
    """Values of one column are alternatives. Every range must hold.

    >>> [rule.reason for rule in parse_rules(["year<1990", "size=<=20", "size=20-50"])]
    ["'year' is not under 1990", "'size' is not '<=20', '20-50'"]
    """
    ranges, values = [], dict[str, list[str]]()
    for rule in rules:
        column, equals, value = rule.partition("=")
        if match := _RANGE.fullmatch(rule):
            ranges.append({"column": match[1], "comparison": match[2], action: [match[3]]})
        elif equals and column and not column.endswith(("<", ">", "!")):
            values.setdefault(column, []).append(value)
        else:
            raise ClinriskError(
                "A rule is COL=VALUE, or a range such as year<1990 or seen>=2020-01-31; "
                f"got '{rule}'."
            )
    chosen = [{"column": column, action: listed} for column, listed in values.items()]
    return [Filter.parse(fields, "the row filter") for fields in ranges + chosen]


def for_table(rules: Iterable[Filter], table: pd.DataFrame) -> list[Filter]:
    """The rules with the table's spelling of each column, and both a value's code and its label."""
    resolved = []
    for rule in rules:
        name = str(Columns(table).get(rule.column, "column to filter by").name)
        info = column_info(table, name) if rule.comparison == "=" else {}
        keep, skip = (
            [c for value in part for c in spellings(info, value)] for part in (rule.keep, rule.skip)
        )
        resolved.append(rule.changed(column=name, keep=keep, skip=skip))
    return resolved


def kept_rows(schema: Schema, table: pd.DataFrame) -> tuple[Array, dict[str, int]]:
    """`filter_rows` with a schema's filters, units and missing codes."""
    columns = Columns(table)
    filters = [rule for rule in schema.filters if rule.column in columns]
    return filter_rows(filters, table, partial(AmountReader.of_column, schema))


def filter_rows(
    filters: Sequence[Filter], table: pd.DataFrame, reader_of: Callable[[str], AmountReader]
) -> tuple[Array, dict[str, int]]:
    """Which rows pass the filters, and how many each one removed."""
    columns, kept = Columns(table), np.ones(len(table), dtype=bool)
    removed: dict[str, int] = {}
    for rule in filters:
        column = columns.get(rule.column, "column to filter by")
        if rule.comparison == "=":
            distinct = Factorized.of(column)
            values = unsealed(rule.keep or rule.skip, distinct.values, cells.key)
            matches = distinct.rows_with(set(map(cells.key, values)))
        else:
            matches = _in_range(rule, column, reader_of(rule.column), kept)
        passes = matches if rule.keep else ~matches
        removed[rule.reason] = removed.get(rule.reason, 0) + int((kept & ~passes).sum())
        kept &= passes
        if not kept.any():
            raise ClinriskError(
                f"No row is left after leaving out those where {rule.reason}.",
                Quoted(f" That column has {listing(Factorized.of(column).values[:-1], 12)}."),
            )
    return kept, removed


def _in_range(rule: Filter, column: pd.Series, reader: AmountReader, used: Array) -> Array:
    """A mask of the rows in the rule's range. A blank is in no range."""
    compare, (text,) = COMPARISONS[rule.comparison], rule.keep or rule.skip
    try:
        bound = day_number(date.fromisoformat(text)) if re.fullmatch(_DATE, text) else float(text)
    except ValueError as error:
        raise ClinriskError(
            f"The range on '{rule.column}' needs a number, or a date like 2024-01-31; got '{text}'."
        ) from error
    if isinstance(bound, int):
        return compare(read_dates([column], reader.missing, used, OTHER_COLUMN)[0].days, bound)
    amounts = reader.read(column)
    if (unreadable := used & amounts.unreadable).any():
        raise ClinriskError(
            f"The range on '{rule.column}' needs numbers, and got ",
            amounts.quoted(unreadable),
            ". Correct those, filter by values, or declare a code for unknown",
            Cure("missing", amounts.written(unreadable)[0], rule.column, OTHER_COLUMN),
            ".",
        )
    inside = compare(amounts.inside_limits, bound)
    # >90 is surely at least 60, but may or may not be at least 100.
    is_below = amounts.rows(lambda amount: amount.limit.startswith("<"))
    farthest = compare(np.where(is_below, -np.inf, np.inf), bound)
    if (undecided := used & amounts.rows(lambda amount: amount.limit) & (inside != farthest)).any():
        raise ClinriskError(
            f"The range on '{rule.column}' can't place ",
            amounts.quoted(undecided),
            f" on one side of {text}. Choose another bound, or declare that cell as not known",
            Cure("missing", amounts.written(undecided)[0], rule.column, OTHER_COLUMN),
            ".",
        )
    return inside
