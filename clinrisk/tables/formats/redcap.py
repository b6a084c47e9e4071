"""A REDCap data dictionary, as downloaded from the site or through its API."""

import html
import re

import pandas as pd

from clinrisk.base import cells
from clinrisk.base.errors import ClinriskError
from clinrisk.tables.codebook import ColumnInfo

# Both kinds of download have these columns in this order, under different names.
FIELDS = [
    "name",
    "form",
    "section",
    "type",
    "label",
    "choices",
    "note",
    "validation",
    "min",
    "max",
    "identifier",
]
_FIXED_CHOICES = {"yesno": "0, No | 1, Yes", "truefalse": "0, False | 1, True"}
BOOKKEEPING = "REDCap's own bookkeeping"
_ROW_MARKER = re.compile(r"(redcap_)?(event[_ ]name|repeat[_ ]inst(rument|ance))")
# REDCap's standard missing-data codes. Only the first set can't be an answer as well: NI is also
# Northern Ireland, and MSK musculoskeletal.
MISSING_CODES = frozenset({"nask", "asku", "navu"})
AMBIGUOUS_MISSING_CODES = frozenset({"ni", "nav", "msk", "inv", "np", "qs", "unc", "der"})
MISSING_LABEL = re.compile(
    r"no information|not asked|asked but unknown"
    r"|(no|not|unknown|asked|temporarily|masked|invalid)\b.* \((ni|unk|nask|asku|navu?|msk|inv)\)"
)


def is_checkbox(column: str) -> bool:
    return "___" in column or "(choice=" in column


def row_markers(columns: list[str]) -> list[str]:
    """The columns that say which event or repeating form a row is, in raw and label exports."""
    return [name for name in columns if _ROW_MARKER.fullmatch(name.casefold())]


def read_dictionary(dictionary: pd.DataFrame, columns: list[str]) -> dict[str, ColumnInfo]:
    """What the dictionary says about each of an export's columns."""
    if dictionary.shape[1] < len(FIELDS) or "type" not in dictionary.columns[3].casefold():
        raise ClinriskError(
            "the dictionary is not REDCap's, whose fourth column is the field type. "
            "Download it from the project's Data Dictionary page."
        )
    infos: dict[str, ColumnInfo] = {}
    for position, row in enumerate(dictionary.itertuples(index=False)):
        texts = ["" if pd.isna(cell) else cells.tidy(cell) for cell in row]
        field = dict(zip(FIELDS, texts, strict=False))
        info = _describe(field)
        infos[f"{field['form']}_complete"] = {"excluded": BOOKKEEPING, "section": info["section"]}
        if position == 0:
            info["kind"] = "patient id"
        if field["type"] != "checkbox":
            infos[field["name"]] = info
            continue
        for code, label in info.pop("value_labels", {}).items():
            suffix = re.sub(r"\W", "_", code.lower())
            infos[f"{field['name']}___{suffix}"] = info | {"option_label": label}
    infos = {cells.name_key(name): info for name, info in infos.items()}
    described = {name: infos[key] for name in columns if (key := cells.name_key(name)) in infos}
    if not described:
        raise ClinriskError(
            "the dictionary describes none of its columns. Use the same project's dictionary, and "
            "export the data with raw field names."
        )
    bookkeeping = [name for name in columns if name.casefold().startswith("redcap_")]
    return described | {name: {"excluded": BOOKKEEPING} for name in bookkeeping}


def _describe(field: dict[str, str]) -> ColumnInfo:
    info = ColumnInfo(
        label=_without_tags(field["label"]), section=field["form"].replace("_", " ").capitalize()
    )
    kind, validation = field["type"], field["validation"]
    if kind in ("radio", "dropdown", "checkbox", *_FIXED_CHOICES):
        choices = _FIXED_CHOICES.get(kind, field["choices"]).split("|")
        pairs = [choice.partition(",") for choice in choices if choice.strip()]
        info["value_labels"] = {c.strip(): _without_tags(text) or c.strip() for c, _, text in pairs}
    elif kind == "slider" or validation.startswith(("number", "integer")):
        info["kind"] = "number"
        # A short field note is by custom the unit.
        if " " not in field["note"]:
            info["unit"] = field["note"]
        if (low := cells.number(field["min"])) is not None:
            info["min"] = low
        if (high := cells.number(field["max"])) is not None:
            info["max"] = high
    if field["identifier"].casefold() == "y":
        info["excluded"] = "the dictionary marks it as an identifier"
    elif validation.startswith(("date", "time")):
        info["excluded"] = "a date or time"
    elif kind in ("notes", "file"):
        info["excluded"] = "free text"
    return info


def _without_tags(text: str) -> str:
    return cells.tidy(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text)))
