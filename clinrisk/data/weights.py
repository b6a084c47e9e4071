"""Reads sampling weights: how many people of the population each row stands for."""

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure
from clinrisk.data.filters import ROLE
from clinrisk.spec.schema import Schema
from clinrisk.tables.amounts import AmountReader
from clinrisk.tables.columns import Columns

# The weights of two rows may not differ by more than this factor.
WIDEST_RATIO = 1e9


def read_weights(schema: Schema, table: pd.DataFrame, used: Array) -> Array:
    """Each row's weight, or NaN. An unreadable or negative cell in a `used` row is refused."""
    name = schema.weight
    if name not in Columns(table):
        raise ClinriskError(
            f"The model stands for a population through the sampling weights in '{name}', and the "
            "table has no such column. Without it the model would be fitted to the sample. Add the "
            "column, with 1 in every row if these patients were not sampled unevenly."
        )
    amounts = AmountReader.of_column(schema, name).read(
        Columns(table).get(name, "column of weights")
    )
    is_odd = amounts.rows(lambda amount: amount.problem or amount.limit or amount.unit)
    if (is_odd := used & (is_odd | (amounts.values < 0))).any():
        raise ClinriskError(
            f"The sampling weight '{name}' should hold plain numbers from 0 up, but holds ",
            amounts.quoted(is_odd),
            ". Correct those cells, or declare a code for unknown",
            Cure("missing", amounts.written(is_odd)[0], name, ROLE),
            ".",
        )
    if not len(positive := amounts.values[used & (amounts.values > 0)]):
        raise ClinriskError(f"The sampling weight '{name}' is blank or 0 in every row. Fill it in.")
    if positive.max() / WIDEST_RATIO > positive.min():
        raise ClinriskError(
            f"The sampling weights in '{name}' differ by over {WIDEST_RATIO:,.0f} times. Check "
            "that column for a code or a slip."
        )
    return amounts.values


def normalized(weights: Array) -> Array:
    """With a mean of 1. Rounding makes every multiple of the weights give the very same fit."""
    weights = weights / weights.max()
    return (weights / weights.mean()).astype(np.float32).astype(np.float64)


def effective_rows(weights: Array) -> float:
    """Kish's effective sample size.

    >>> effective_rows(np.array([1.0, 1.0, 4.0]))
    2.0
    """
    return float(weights.sum() ** 2 / (weights @ weights))
