"""A file's column metadata and the reader's notes, stored in `DataFrame.attrs`."""

from typing import Any, TypedDict

import pandas as pd

from clinrisk.base import cells


class ColumnInfo(TypedDict, total=False):
    label: str
    section: str
    value_labels: dict[str, str]
    kind: str
    unit: str
    min: float
    max: float
    option_label: str
    excluded: str


class _UncopiedDict(dict[str, Any]):
    # pandas deep-copies attrs at every operation, which is quadratic on a wide table.
    def __deepcopy__(self, memo: object) -> "_UncopiedDict":
        return self


def attach(
    table: pd.DataFrame, columns: dict[str, ColumnInfo], notes: list[str], unread: list[str]
) -> None:
    shared = _UncopiedDict(columns=columns, notes=notes, unread=unread)
    table.attrs = {"clinrisk": shared} if any(shared.values()) else {}


def unread_columns(table: pd.DataFrame) -> list[str]:
    return table.attrs.get("clinrisk", {}).get("unread", [])


def column_info(table: pd.DataFrame, name: str) -> ColumnInfo:
    return table.attrs.get("clinrisk", {}).get("columns", {}).get(name, {})


def reading_notes(table: pd.DataFrame) -> list[str]:
    return table.attrs.get("clinrisk", {}).get("notes", [])


def spellings(info: ColumnInfo, value: str) -> tuple[str, ...]:
    """A value as its label and its code, since one export holds labels and the next codes."""
    labels = info.get("value_labels", {})
    codes = [code for code in labels if cells.key(code) == cells.key(value)]
    codes = codes or [code for code in labels if cells.key(labels[code]) == cells.key(value)]
    return (labels[codes[0]], *codes) if codes else (value,)
