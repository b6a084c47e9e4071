"""What the user says about a file, where the reader can't tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from clinrisk.base.errors import ClinriskError

# The arguments of `read_table` that the commands and `clinrisk.train` pass on to it.
READING_OPTIONS = (
    *("separator", "decimal", "encoding", "sheet", "dictionary"),
    *("header_row", "skip_rows", "multiline"),
)


@dataclass(frozen=True)
class RowOptions:
    """Rows are numbered from 1, as a text editor or a spreadsheet shows them. None is "detect"."""

    header_row: int | None = None
    skip_rows: tuple[range, ...] | None = None
    multiline: bool | None = None

    @classmethod
    def parse(
        cls,
        header_row: int | None,
        skip_rows: str | Iterable[int] | None,
        multiline: bool | str | None,
    ) -> Self:
        if header_row is not None and not (isinstance(header_row, int) and header_row >= 1):
            raise ClinriskError(f"The header row must be a number from 1, got '{header_row}'.")
        if multiline not in (None, True, False, "yes", "no"):
            raise ClinriskError(
                f"Whether a cell may hold several lines is yes or no, got '{multiline}'."
            )
        return cls(
            header_row,
            None if skip_rows is None else _ranges(skip_rows),
            None if multiline is None else multiline in (True, "yes"),
        )

    def skips(self, line: int) -> bool:
        return any(line in span for span in self.skip_rows or ())


def _ranges(rows: str | Iterable[int]) -> tuple[range, ...]:
    """
    >>> _ranges("2, 7-9"), _ranges("none")
    ((range(2, 3), range(7, 10)), ())
    """
    listed = isinstance(rows, Iterable) and not isinstance(rows, str)
    text = ",".join(map(str, rows)) if listed else str(rows)
    if text.strip().lower() in ("", "none"):
        return ()
    spans = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise ClinriskError(
                f"The rows to skip must be numbers, as in 2,40-42, or none, got '{text}'."
            )
        spans.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(spans)
