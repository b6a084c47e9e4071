"""The formats of statistical packages: SPSS, Stata, SAS and XPT."""

from collections.abc import Callable
from typing import IO, Any

import pandas as pd
import pyreadstat

from clinrisk.base import cells
from clinrisk.tables.codebook import ColumnInfo
from clinrisk.tables.formats.damage import damaged
from clinrisk.tables.formats.encoding import wrong_encoding
from clinrisk.tables.formats.grid import unique_names
from clinrisk.tables.formats.limits import MAX_ROWS, check_shape

Selector = Callable[[list[str]], list[str]]
StatReader = Callable[..., tuple[Any, Any]]
SAS_SIGNATURE = bytes(12) + b"\xc2\xea\x81\x60"


def statistical_reader(start: bytes) -> StatReader | None:
    if start.startswith((b"$FL2", b"$FL3")):
        return pyreadstat.read_sav
    if start.startswith(b"HEADER RECORD*******LIB"):
        return pyreadstat.read_xport
    if start.startswith(SAS_SIGNATURE):
        return pyreadstat.read_sas7bdat
    old_stata = len(start) > 3 and 104 <= start[0] <= 115 and start[1:3] in (b"\1\1", b"\2\1")
    return pyreadstat.read_dta if old_stata or start.startswith(b"<stata_dta>") else None


def read_statistical(
    file: IO[bytes], reader: StatReader, select: Selector, encoding: str | None, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, ColumnInfo]]:
    def read(**options: Any) -> tuple[Any, Any]:
        file.seek(0)
        try:
            return reader(file, encoding=encoding, **options)
        except UnicodeDecodeError as error:
            # XPT and old Stata files don't record their encoding.
            raise wrong_encoding(encoding or "UTF-8") from error
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            # ReadStat has one class of error, so only its words tell these from damage.
            if "encoding" in str(error) or "character set" in str(error):
                raise wrong_encoding(encoding or "the encoding that it states") from error
            raise damaged(error) from error
        except OverflowError as error:
            raise damaged("a date is out of range") from error

    _, metadata = read(metadataonly=True)
    names = select(metadata.column_names)
    check_shape(rows=metadata.number_rows or 0, columns=len(names))
    table, metadata = read(usecols=names, row_limit=MAX_ROWS + 1)
    check_shape(rows=len(table))
    infos = {}
    for name in table.columns:
        labels = metadata.variable_value_labels.get(name, {})
        infos[name] = ColumnInfo(
            label=cells.tidy(metadata.column_names_to_labels.get(name) or ""),
            value_labels={cells.tidy(c): cells.tidy(text) for c, text in labels.items() if text},
        )
        table[name] = _labelled(table[name], infos[name]["value_labels"])
    renamed = unique_names(table.columns, notes)
    return table.set_axis(renamed, axis=1), dict(zip(renamed, infos.values(), strict=True))


def _labelled(column: pd.Series, labels: dict[str, str]) -> pd.Series:
    """Labels in place of codes, unless only some codes have one, as with 999 for "refused"."""
    if pd.api.types.is_string_dtype(column):
        column = column.astype("str").str.strip().replace("", None)
    elif column.dtype == object:
        column = column.infer_objects()
    codes = column.dropna().unique() if labels else []
    if len(codes) and all(cells.tidy(code) in labels for code in codes):
        return column.map({code: labels[cells.tidy(code)] for code in codes}).astype("str")
    return column
