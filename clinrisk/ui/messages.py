"""Words the core's messages for the app, which has controls where the commands have flags."""

import re

from clinrisk.ui.text import plain

CONTROLS = {
    "decimal": "“Decimal mark” under Reading options",
    "separator": "“Separator” under Reading options",
    "encoding": "“Encoding” under Reading options",
    "sheet": "“Excel sheet” under Reading options",
    "header-row": "“Header row” under Reading options",
    "skip-rows": "“Rows to skip” under Reading options",
    "multiline": "“Cells of several lines” under Reading options",
    "dictionary": "“REDCap data dictionary”",
    "target": "“Outcome column”",
    "positive": "“Which value is the event?”",
    "negative": "“Which values mean no event?”",
    "numeric": "“It is a score, not an event”",
    "time": "“Follow-up time, or end date” in the Outcome step",
    "horizon": "“Horizon”",
    "competing": "“Which values are competing events?”",
    "group": "“Patient id” in the Outcome step",
    "keep": "“Use only some rows” in the Outcome step",
    "skip": "“Use only some rows” in the Outcome step",
    "drop": "“Use” in the Questions step",
    "kind": "“Kind” in the Questions step",
    "missing": "“Missing codes” in the Questions step",
    "schema": "“Upload a schema” in the Questions step",
    "population": "“Who these patients are”",
    "alpha": "“Alpha” under Advanced",
    "loss": "“Loss” under Advanced",
}
OUTCOME_MISSING = "“Which values mean not known?”"
# A flag, with the value that a message may give after it. A user's own text is in single quotes.
_FLAG = re.compile(
    r"(?<![\w'-])--([a-z-]+)"
    r'(?: ("[^"]*"|\d(?:[\d,-]*\d)?|(?:yes|no|none|comma|point|weighted)\b))?'
)


def name_controls(message: str) -> str:
    """
    >>> name_controls("If it is no patient, give --skip-rows 12.")
    'If it is no patient, give 12 in “Rows to skip” under Reading options.'
    """

    def control(match: re.Match[str]) -> str:
        flag, value = match.groups()
        if flag not in CONTROLS:
            return match[0]
        is_outcome = flag == "missing" and "--positive" in message
        name = OUTCOME_MISSING if is_outcome else CONTROLS[flag]
        # A control belongs to one column already, so of "COL=VALUE" it takes only the value.
        value = (value or "").strip('"').rpartition("=")[2]
        return f"{value} in {name}" if value and flag != "skip" else name

    return _FLAG.sub(control, message)


def for_app(message: str) -> str:
    """A message as Markdown that names controls, and keeps users' text literal."""
    return plain(name_controls(message))
