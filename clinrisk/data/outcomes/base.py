"""Reads the outcome column."""

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.data.columns import (
    LARGEST_NUMBER,
    UNREADABLE,
    Columns,
    Factorized,
    parse_numbers,
    with_synonyms,
)
from clinrisk.spec.schema import Outcome


def unsettled_outcome(outcome: Outcome) -> str | None:
    """What the user must still say about the outcome, if anything."""
    if not outcome.column:
        return "Name the outcome column (--target), or give a schema that does."
    if outcome.kind == "numeric" or outcome.positive:
        return None
    name, values = outcome.column, outcome.negative
    if len(values) == 1:
        return f"The outcome '{name}' has only one value. Training needs two."
    message = (
        f"Say which value of '{name}' is the event, with --positive: it has {listing(values, 12)}."
    )
    if len(values) > 2:
        message += (
            " A risk model needs two outcomes, so repeat --positive for each value that counts as "
            "the event, and declare any code for unknown with --missing."
        )
        if all(cells.number(value) is not None for value in values):
            message += " If it is a score, give --numeric."
    return message


def read_outcome(outcome: Outcome, table: pd.DataFrame, used: Array) -> Array:
    """1 and 0 for the event and its absence, or the score; NaN where it is blank.

    An unreadable outcome in a `used` row is refused: as blank or as "no", it would bias the result.
    """
    if message := unsettled_outcome(outcome):
        raise ClinriskError(message)
    column = Columns(table).get(outcome.column, "outcome column")
    if outcome.kind == "numeric":
        values, unreadable = parse_numbers(column, outcome.missing)
        unreadable |= np.abs(values) > LARGEST_NUMBER
        low = -np.inf if outcome.min is None else outcome.min
        high = np.inf if outcome.max is None else outcome.max
        unreadable |= (values < low) | (values > high)
        expected = "numbers" + f" from {low:g} to {high:g}" * bool(np.isfinite([low, high]).any())
    else:
        distinct = Factorized.of(column)
        meanings = dict.fromkeys(map(cells.key, outcome.positive), 1.0)
        meanings |= dict.fromkeys(map(cells.key, outcome.negative), 0.0)
        missing = dict.fromkeys(map(cells.key, outcome.missing), np.nan)
        meanings = with_synonyms(meanings, [key for key in distinct.keys if key not in missing])
        meanings = dict.fromkeys(cells.BLANK, np.nan) | meanings | missing
        others = {key for key in distinct.keys if key not in meanings}
        other = 0.0 if not outcome.negative and len(others) == 1 else UNREADABLE
        values = distinct.spread(lambda key: meanings.get(key, other))
        unreadable = values == UNREADABLE
        expected = f"{listing(outcome.positive)} for the event and " + (
            f"{listing(outcome.negative)} for its absence"
            if outcome.negative
            else "one other value"
        )
    unreadable &= used
    if unreadable.any():
        odd = dict.fromkeys(map(cells.tidy, column[unreadable]))
        raise ClinriskError(
            f"The outcome '{outcome.column}' should hold {expected}, but holds {listing(odd)} "
            f"(first in row {unreadable.argmax() + 1}). Correct those cells, or list the values "
            "in the schema's outcome as positive, negative or missing."
        )
    return values
