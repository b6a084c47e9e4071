"""The apostrophe that keeps a spreadsheet from running text as a formula."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from clinrisk.base import cells

# Text that already starts with apostrophes gets one more, so that reading can always remove one.
_FORMULA = r"'*\s*[=+\-@]"
_ESCAPED = re.compile(f"^'({_FORMULA})")


def as_text(cell: object) -> object:
    """Prevent CSV injection: put an apostrophe before text that would run as a formula.

    >>> as_text("=1+1"), as_text("-5")
    ("'=1+1", '-5')
    """
    formula = isinstance(cell, str) and re.match(_FORMULA, cell)
    return f"'{cell}" if formula and cells.number(cell) is None else cell


def unescaped(cell: str) -> str:
    return _ESCAPED.sub(r"\1", cell) if cell.startswith("'") else cell


def unescaped_columns(table: pa.Table) -> pa.Table:
    columns = [
        pc.replace_substring_regex(column, _ESCAPED.pattern, r"\1")
        if pc.any(pc.starts_with(column, "'")).as_py()
        else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)
