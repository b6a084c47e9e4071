"""The extra header rows that Qualtrics and SurveyMonkey write."""

import re
from collections.abc import Sequence

import pandas as pd

from clinrisk.base import cells

# What SurveyMonkey writes below a question that has only one column.
SINGLE_COLUMN = {"Response", "Open-Ended Response"}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def qualtrics_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    """How many of the rows below the header hold wording or import ids."""
    for count, row in enumerate(rows[:2], start=1):
        if any(re.match(r"""\{\s*["']ImportId["']""", cell) for cell in row):
            return count
    # The wording of the system's own columns repeats their names: StartDate, "Start Date".
    pairs = zip(map(_letters, header), map(_letters, rows[0] if rows else ()), strict=False)
    repeated = {name for name, wording in pairs if name == wording}
    return int(bool(repeated & {"startdate", "enddate", "responseid", "recordeddate", "finished"}))


def is_surveymonkey(header: Sequence[str], second: Sequence[str]) -> bool:
    if not header or not second or not header[0].strip():
        return False
    has_id = _letters(header[0]) == "respondentid" and not second[0].strip()
    # "Response" alone is also an answer in oncology.
    has_parts = any(part and not name for name, part in zip(header, second, strict=False))
    return "Open-Ended Response" in second or (has_id and ("Response" in second or has_parts))


def surveymonkey_columns(
    header: Sequence[str], second: Sequence[str], body: pd.DataFrame
) -> tuple[list[str], pd.DataFrame]:
    """Name each part of a question `question [part]`, and spell out the ticks of checkboxes.

    A question's name stands above its first column only. A ticked option holds its own wording.
    """
    names, question, body = [], "", body.copy(deep=False)
    parts: dict[str, list[int]] = {}
    for position, (name, part) in enumerate(zip(header, second, strict=True)):
        question = name or question
        if not part or part in SINGLE_COLUMN:
            names.append(name)
            continue
        names.append(f"{question} [{part}]")
        if not cells.key(part).startswith("other") or _holds_only(body.iloc[:, position], part):
            parts.setdefault(question, []).append(position)
    for positions in parts.values():
        if len(positions) > 1 and all(_holds_only(body.iloc[:, p], second[p]) for p in positions):
            for position in positions:
                ticks = body.iloc[:, position].notna().map({True: "Checked", False: "Unchecked"})
                body.isetitem(position, ticks.astype("str"))
    return names, body


def _holds_only(column: pd.Series, text: str) -> bool:
    return bool((column.dropna() == text).all())
