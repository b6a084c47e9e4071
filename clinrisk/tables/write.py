"""Writes tables that are safe to open in a spreadsheet."""

import io
from functools import lru_cache
from itertools import takewhile
from typing import BinaryIO

import pandas as pd

from clinrisk.tables.formats.escapes import as_text
from clinrisk.tables.formats.grid import unique_names

# The results that may stand before `answered`.
_HEADLINES = {"risk", "relative_odds", "prediction", "low", "high"}


def write_csv(
    table: pd.DataFrame, file: BinaryIO, *, encoding: str = "utf-8", header: bool = True
) -> None:
    safe = table.copy(deep=False)
    # Most cells repeat, as an empty `flags` does.
    escaped = lru_cache(maxsize=1024)(as_text)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            escape = escaped if isinstance(dtype, pd.StringDtype) else as_text
            safe.isetitem(position, table.iloc[:, position].astype(object).map(escape))
    safe.columns = [as_text(name) for name in table.columns]
    safe.to_csv(file, index=False, header=header, encoding=encoding, lineterminator="\n")


def spreadsheet_bytes(table: pd.DataFrame) -> bytes:
    """CSV with the byte-order mark by which Excel recognizes UTF-8."""
    file = io.BytesIO()
    write_csv(table, file, encoding="utf-8-sig")
    return file.getvalue()


def join_columns(
    left: pd.DataFrame, right: pd.DataFrame, rows: pd.Index | None = None
) -> pd.DataFrame:
    """Two tables side by side. Where a name is in both, the right one is numbered."""
    parts = [part if rows is None else part.loc[rows] for part in (left, right)]
    return pd.concat(parts, axis=1).set_axis(unique_names([*left, *right], []), axis=1)


def with_results(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The table, then the results under their own names. The table's `risk` becomes `risk (2)`."""
    return pd.concat([apart_from_results(table, results), results], axis=1)


def apart_from_results(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The table, with a number after each name that could pass for one of today's results.

    A download that is uploaded again may also have results that today's lack, such as a range.
    """
    names, taken = list(table.columns), list(results.columns)
    if {"answered", "flags", "model", "fingerprint"} <= set(names):
        start = names.index("answered")
        earlier = [*takewhile(_HEADLINES.__contains__, reversed(names[:start]))]
        earlier += names[start : names.index("fingerprint")]
        taken += [name for name in earlier if name not in taken]
    return table.set_axis(unique_names([*taken, *names], [])[len(taken) :], axis=1)
