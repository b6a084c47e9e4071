"""Reads sampling weights: how many people of the population each row stands for."""

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure, Quoted
from clinrisk.outcomes.base import FEWEST_EVENTS
from clinrisk.spec.schema import Schema
from clinrisk.tables.amounts import OTHER_COLUMN, AmountReader
from clinrisk.tables.columns import Columns

# One row may not carry more than this share of all the weight, in a table of so many rows.
LARGEST_SHARE, FEWEST_ROWS = 0.2, 50
# Rows with the event may not lack a weight more often than the others by this share.
UNEVEN_SHARE = 0.05


def read_weights(schema: Schema, table: pd.DataFrame, used: Array) -> Array:
    """Each row's weight, or NaN. An unreadable or negative cell in a `used` row is refused."""
    name = schema.weight
    if name not in Columns(table):
        raise ClinriskError(
            f"The model stands for a population through the sampling weights in '{name}', and the "
            "table has no such column. Without it the model would be fitted to the sample. Give "
            "that name to this file's weights, or add the column with 1 in every row if these "
            "patients were not sampled unevenly."
        )
    amounts = AmountReader.of_column(schema, name).read(
        Columns(table).get(name, "column of weights")
    )
    is_odd = amounts.rows(lambda amount: amount.problem or amount.limit or amount.unit)
    expected = f"The sampling weight '{name}' should hold plain numbers from 0 up"
    amounts.refuse(used & (is_odd | (amounts.values < 0)), name, expected)
    return amounts.values


def refuse_unsound_weights(name: str, weights: Array, classes: Array) -> None:
    """`classes` is 1 for a row with the event. Other rows may well lie outside a subcohort."""
    lacking = ~(weights > 0)
    if lacking.all():
        raise ClinriskError(f"The sampling weight '{name}' is blank or 0 in every row. Fill it in.")
    events, others = lacking[classes == 1], lacking[classes != 1]
    if (
        events.sum() >= FEWEST_EVENTS
        and len(others)
        and events.mean() - others.mean() >= UNEVEN_SHARE
    ):
        raise ClinriskError(
            f"The sampling weight '{name}' is blank or 0 in {events.mean():.0%} of the rows with "
            f"the event and {others.mean():.0%} of the others, so leaving them out would lower "
            "every risk. In a case-cohort study, every case has a weight of 1. If those rows are "
            "not part of the sample, leave them out yourself",
            Cure("keep", f"{name}>0"),
            ".",
        )
    relative = weights[~lacking] / weights[~lacking].max()
    if len(relative) >= FEWEST_ROWS and 1 / relative.sum() > LARGEST_SHARE:
        largest = f"{weights[~lacking].max():g}"
        raise ClinriskError(
            f"In '{name}', one row's weight",
            Quoted(f" of {largest}"),
            f" is {1 / relative.sum():.0%} of the total, so that row would decide every figure. "
            "Correct or trim it, or if it means unknown, declare it as a missing code",
            Cure("missing", largest, name, OTHER_COLUMN),
            ".",
        )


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
