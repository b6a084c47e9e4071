"""Several files as one table, with a column that says which each row came from."""

from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from clinrisk.base.cells import name_key
from clinrisk.tables.formats.grid import unique_names


def source_names(files: Sequence[str]) -> list[str]:
    """
    >>> source_names(["data/north.csv.gz", "south.xlsx"])
    ['north', 'south']
    """
    paths = [PurePath(file) for file in files]
    stems = [
        PurePath(path.stem).stem if path.suffix in (".gz", ".zip") else path.stem for path in paths
    ]
    return unique_names(stems, [])


def stack(tables: dict[str, pd.DataFrame], column: str) -> tuple[pd.DataFrame, str]:
    """The stacked table, and its new column's name: `column`, unless that is taken."""
    spelled: dict[str, str] = {}
    parts = [
        table.rename(columns=lambda name: spelled.setdefault(name_key(name), name))
        for table in tables.values()
    ]
    while name_key(column) in spelled:
        column += " file"
    named = [part.assign(**{column: name}) for part, name in zip(parts, tables, strict=True)]
    stacked = pd.concat(named, ignore_index=True)
    stacked.attrs = dict(parts[0].attrs)
    return stacked, column
