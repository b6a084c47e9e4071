"""The one reader of tables, for the app, the commands and Python."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import IO

import pandas as pd

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError, Notify, naming_cures, python_warning
from clinrisk.base.files import StrPath, open_input
from clinrisk.base.notices import python_arguments, stored
from clinrisk.tables import codebook
from clinrisk.tables.formats.encoding import to_utf8
from clinrisk.tables.formats.excel import read_workbook
from clinrisk.tables.formats.numbers import ColumnRoles, convert_columns
from clinrisk.tables.formats.options import READING_OPTIONS, RowOptions
from clinrisk.tables.formats.parquet import read_parquet
from clinrisk.tables.formats.redcap import read_dictionary
from clinrisk.tables.formats.stored import read_statistical, statistical_reader
from clinrisk.tables.formats.text import read_text
from clinrisk.tables.formats.unpack import first_bytes, unpacked

Source = StrPath | IO[bytes]
# The names of the columns to read, or a function that picks them from a file's header.
Wanted = Iterable[str] | Callable[[list[str]], list[str]]
RolesOf = Callable[[list[str]], ColumnRoles]
DECIMAL_MARKS = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
PARQUET_SIGNATURE = b"PAR1\x15"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: Source,
    *,
    columns: Wanted | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    skip_rows: str | Iterable[int] | None = None,
    multiline: bool | str | None = None,
    dictionary: Source | None = None,
    notify: Notify = python_warning,
    roles: RolesOf | None = None,
) -> pd.DataFrame:
    """Read a path or an open binary file. Its content decides the format, not its name.

    Args:
        source: Delimited text, or an Excel, OpenDocument, Parquet, SPSS, Stata, SAS or XPT file,
            compressed or not.
        columns: The only columns to read. A name that the file lacks is no error, and if it lacks
            them all, every column is read.
        separator: One character, "tab" or "space". By default it is detected.
        decimal: The decimal mark, "point" or "comma". By default it is detected.
        encoding: The text's encoding, such as "cp1250". By default it is detected.
        sheet: A workbook's sheet. By default, the largest.
        header_row: The line of text, or row of a sheet, that names the columns, counted from 1.
            By default it is detected.
        skip_rows: The lines or rows that are not patients, as numbers or as text such as
            "2,40-42" or "none". All others below the header are then patients. By default units,
            totals and notes are detected.
        multiline: Whether a quoted cell of a text file may hold several lines. By default it may,
            unless those lines look like rows.
        dictionary: A REDCap data dictionary, for wording, levels, ranges and identifiers.
        notify: Called with a sentence for each thing that was skipped, renamed or assumed. By
            default each is a Python warning.
        roles: Internal: given the header, which columns a model reads as numbers, and which as
            they are written.

    Returns:
        The table, with numeric columns as numbers and blank cells as missing values.

    Raises:
        ClinriskError: The file is unreadable, empty, ambiguous or too large, or an option is
            invalid.
    """
    separator, decimal = parse_marks(separator, decimal)
    rows = RowOptions.parse(header_row, skip_rows, multiline)
    unread: list[str] = []

    def select(names: list[str]) -> list[str]:
        # With no match, all are kept, so that a later refusal can say what the file has.
        chosen = wanted_columns(names, columns or ()) or names
        unread.extend(name for name in names if name not in chosen)
        return chosen

    fields = None if dictionary is None else _dictionary_fields(dictionary, notify)
    notes: list[str] = []
    infos: dict[str, codebook.ColumnInfo] = {}
    opened: AbstractContextManager[IO[bytes]]
    if isinstance(source, str | os.PathLike):
        name, opened = source, open_input(source)
    else:
        name, opened = getattr(source, "name", "the file"), nullcontext(source)
    with opened as raw, naming_cures(python_arguments(READING_OPTIONS), notify) as tell:
        try:
            file = unpacked(raw)
            start = first_bytes(file)
            reader = statistical_reader(start)
            if (reader or start.startswith(PARQUET_SIGNATURE)) and (header_row or rows.skip_rows):
                raise ClinriskError(
                    "only text and workbooks have a header row or rows to skip. Leave that out."
                )
            if start.startswith(PARQUET_SIGNATURE):
                table = read_parquet(file, select, notes)
            elif reader:
                table, infos = read_statistical(file, reader, select, encoding, notes)
            else:
                if start.startswith(WORKBOOK_SIGNATURES):
                    table = read_workbook(file, sheet, rows, notes)
                else:
                    table = read_text(to_utf8(file.read(), encoding, notes), separator, rows, notes)
                names = list(table)
                infos = {n: info for n in names if (info := codebook.column_info(table, n))}
                converted = convert_columns(
                    dict(table),
                    decimal,
                    notes,
                    select(names),
                    roles=roles(names) if roles else None,
                )
                table = pd.DataFrame(converted, copy=False)
            if table.empty:
                raise ClinriskError("it has a header and no rows. Add a row for each patient.")
            if fields is not None:
                infos = read_dictionary(fields, list(table.columns))
        except ClinriskError as error:
            raise ClinriskError(f"Can't read {name}: ", error.notice) from error
    codebook.attach(table, infos, notes, unread)
    for note in notes:
        tell(note)
    return table


def wanted_columns(names: list[str], wanted: Wanted) -> list[str]:
    if callable(wanted):
        return wanted(names)
    keys = set(map(cells.name_key, wanted))
    return [name for name in names if cells.name_key(name) in keys]


def parse_marks(separator: str | None, decimal: str | None) -> tuple[str | None, str | None]:
    """The separator and the decimal mark as characters, such as a comma for "comma"."""
    if decimal not in DECIMAL_MARKS:
        raise ClinriskError(f"The decimal mark must be point or comma, got '{decimal}'.")
    separator = SEPARATOR_NAMES.get(separator or "", separator)
    if separator and (len(separator) > 1 or not separator.isascii() or separator in '"\r\n'):
        raise ClinriskError(
            f"The separator must be one character, tab or space, got '{separator}'."
        )
    return separator, DECIMAL_MARKS[decimal]


def _dictionary_fields(dictionary: Source, notify: Notify) -> pd.DataFrame:
    """The reading options are the data's, so a message about the dictionary names none."""
    try:
        return read_table(dictionary, notify=lambda note: notify(f"Dictionary: {stored(note)}"))
    except ClinriskError as error:
        raise ClinriskError(stored(error.notice)) from error
