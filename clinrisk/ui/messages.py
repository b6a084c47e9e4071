"""Words the core's messages for the app, where a control cures what a flag or an argument would."""

from collections.abc import Mapping

from clinrisk.base.notices import Cure, worded
from clinrisk.ui.text import plain

# The control for each option that a part of the app has.
Controls = Mapping[str, str]

# These stand beside every upload of one table.
READING_CONTROLS: Controls = {
    "decimal": "“Decimal mark” under Reading options",
    "encoding": "“Encoding” under Reading options",
    "sheet": "“Excel sheet” under Reading options",
    "header_row": "“Header row” under Reading options",
    "skip_rows": "“Rows to skip” under Reading options",
    "multiline": "“Cells of several lines” under Reading options",
}
# The steps that Train, Studies and Federation begin with.
WIZARD_CONTROLS: Controls = {
    **READING_CONTROLS,
    "target": "“Outcome column” in the Outcome step",
    "positive": "“Which value is the event?” in the Outcome step",
    "negative": "“Which values mean no event?” in the Outcome step",
    "status missing": "“Which values mean not known?” in the Outcome step",
    "numeric": "“It is a score, not an event” in the Outcome step",
    "time": "“Follow-up time, or end date” in the Outcome step",
    "start": "“Start date” in the Outcome step",
    "horizon": "“Horizon” in the Outcome step",
    "time_unit": "“Unit of time” in the Outcome step",
    "follow-up missing": "“Codes for not known” in the Outcome step",
    "other column missing": "“Codes for not known” in the Outcome step",
    "numeric outcome missing": "“Codes for not known” in the Outcome step",
    "competing": "“Which values are competing events?” in the Outcome step",
    "group": "“Patient id” in the Outcome step",
    "weight": "“Sampling weight” in the Outcome step",
    "entry": "“Entry time” in the Outcome step",
    "repeats": "“Each of a patient's rows is its own follow-up” in the Outcome step",
    "keep": "“Use only some rows” in the Outcome step",
    "kind": "“Kind” in the Questions step",
    "population": "“Among whom” in the Outcome step",
    "skip": "“Use only some rows” in the Outcome step",
    "drop": "“Use” in the Questions step",
    "missing": "“Missing codes” in the Questions step",
    "schema": "“Upload a schema” in the Questions step",
}


def name_controls(message: str, controls: Controls = READING_CONTROLS) -> str:
    """
    >>> from clinrisk.base.notices import Notice
    >>> name_controls(Notice("If it is a note, skip it", Cure("skip_rows", "12"), "."))
    'If it is a note, skip it (12 in “Rows to skip” under Reading options).'
    """

    def control(cure: Cure) -> str | None:
        name = controls.get(f"{cure.role} {cure.option}".strip())
        # A checkbox takes no value, and the rows to use are chosen from lists, not by a rule.
        is_rule = cure.option in ("keep", "skip")
        if name is None or cure.value is None or cure.value is True or is_rule:
            return name
        if cure.option in ("weight", "entry") and cure.value == "none" and "Outcome step" in name:
            return f"clear {name}"
        value = " and ".join(cure.value) if isinstance(cure.value, tuple) else cure.value
        is_by_column = name.startswith("“Codes for not known”")
        return f"{cure.column}={value} in {name}" if is_by_column else f"{value} in {name}"

    return worded(message, control)


def for_app(message: str, controls: Controls = READING_CONTROLS) -> str:
    """A message as Markdown that names controls, and keeps users' text literal."""
    return plain(name_controls(message, controls))
