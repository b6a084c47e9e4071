"""Row filters: reading a rule such as `year<1990`, and applying it to a table."""

import operator
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Quoted
from clinrisk.base.seals import unsealed
from clinrisk.spec.schema import Filter
from clinrisk.tables.codebook import column_info, spellings
from clinrisk.tables.columns import Columns, Factorized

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


def filter_rows(filters: Sequence[Filter], table: pd.DataFrame) -> tuple[Array, dict[str, int]]:
    """Which rows pass the filters, and how many each one removed."""
    columns, kept = Columns(table), np.ones(len(table), dtype=bool)
    removed: dict[str, int] = {}
    for rule in filters:
        column = Factorized.of(columns.get(rule.column, "column to filter by"))
        if rule.comparison == "=":
            values = unsealed(rule.keep or rule.skip, column.values, cells.key)
            matches = column.rows_with(set(map(cells.key, values)))
        else:
            matches = _in_range(rule, column, kept)
        passes = matches if rule.keep else ~matches
        removed[rule.reason] = removed.get(rule.reason, 0) + int((kept & ~passes).sum())
        kept &= passes
        if not kept.any():
            raise ClinriskError(
                f"No row is left after leaving out those where {rule.reason}.",
                Quoted(f" That column has {listing(column.values[:-1], 12)}."),
            )
    return kept, removed


def day_numbers(texts: Sequence[str]) -> Array:
    """The days since 1970 of dates written as 2024-01-31, with any time of day left off."""
    days = pd.Series(texts, dtype="str").str.extract(f"^({_DATE})", expand=False)
    dates = pd.to_datetime(days, format="%Y-%m-%d", errors="coerce")
    return ((dates - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)).to_numpy(float)


def _in_range(rule: Filter, column: Factorized, used: Array) -> Array:
    """A mask of the rows in the rule's range. A blank is in no range."""
    texts = [*column.values, *(rule.keep or rule.skip)]
    is_date = bool(re.fullmatch(_DATE, texts[-1]))
    numbers = [cells.number(cells.key(text)) for text in texts]
    *values, bound = day_numbers(texts) if is_date else np.array(numbers, dtype=float)
    present = np.bincount(column.row_codes, used, len(values)) > 0
    if (odd := np.r_[present & ~column.is_blank & np.isnan(values), np.isnan(bound)]).any():
        needed = "dates like 2024-01-31" if is_date else "numbers"
        raise ClinriskError(
            f"The range on '{rule.column}' needs {needed}, and got ",
            Quoted(listing(np.array(texts)[odd]), "other values"),
            ". Correct those, or filter by values.",
        )
    return COMPARISONS[rule.comparison](np.array(values), bound)[column.row_codes]
