"""The subgroups that a column defines."""

import itertools
from contextlib import suppress

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.data.rare_codes import unsealed_question
from clinrisk.spec.schema import Choice, Schema
from clinrisk.spec.vocabulary import in_order, names_category
from clinrisk.tables.amounts import AmountReader
from clinrisk.tables.codebook import column_info, spellings
from clinrisk.tables.columns import Columns, Factorized
from clinrisk.tables.dates import read_dates

MOST_GROUPS = 60
MOST_NUMBER_GROUPS = 8
NOT_RECORDED = "Not recorded"


def subgroup_masks(schema: Schema, table: pd.DataFrame, name: str) -> dict[str, Array]:
    """A mask of rows for each value, or for each quartile of a measurement. They cover all rows."""
    column = Columns(table).get(name)
    question = next(
        (q for q in schema.asked if cells.name_key(q.source) == cells.name_key(name)), None
    )
    question = question and unsealed_question(question, Columns(table))
    reader = AmountReader.of_column(schema, name)
    amounts, missing = reader.read(column), question.missing if question else reader.missing
    numbers, unreadable = amounts.inside_limits, amounts.unreadable
    if unreadable.any():
        with suppress(ClinriskError):
            numbers = read_dates([column], missing, np.ones(len(column), dtype=bool))[0].years
            column, unreadable = pd.Series(numbers), np.zeros(len(column), dtype=bool)
    known = numbers[~np.isnan(numbers)]
    info = column_info(table, name)
    for subgroup, value_labels in schema.subgroup_labels.items():
        if cells.name_key(subgroup) == cells.name_key(name):
            info = {"value_labels": value_labels}
    labels = (isinstance(question, Choice) and not question.bands) or info.get("value_labels")
    # Sites are often numbered, and their numbers measure nothing.
    is_coded = labels or (not question and names_category(name))
    if not is_coded and unreadable.mean() < 0.05 and len(np.unique(known)) > MOST_NUMBER_GROUPS:
        groups = _quartile_groups(numbers, known)
    else:
        distinct, absent = Factorized.of(column), cells.missing_keys(missing)
        spelled: dict[str, str] = {}
        for key, value in zip(distinct.keys, distinct.values, strict=True):
            spelled.setdefault(key, spellings(info, value)[0])
        order: list[str] = []
        if isinstance(question, Choice):
            order = [level.label for level in question.levels]
            spelled |= {cells.key(c): x.label for x in question.levels for c in x.file_codes}
        names = np.array(["" if key in absent else spelled[key] for key in distinct.keys])
        rows = pd.Series(names[distinct.row_codes])
        common = list(rows[rows != ""].value_counts().index[:MOST_GROUPS])
        order = [label for label in dict.fromkeys([*order, *in_order(common)]) if label in common]
        groups = {label: (rows == label).to_numpy() for label in order}
        others = ((rows != "") & ~rows.isin(common)).to_numpy()
        groups["All other values"] = others | groups.get("All other values", False)
    covered = np.any(list(groups.values()), axis=0)
    groups[NOT_RECORDED] = ~covered | groups.get(NOT_RECORDED, False)
    return {label: mask for label, mask in groups.items() if mask.any()}


def _quartile_groups(numbers: Array, known: Array) -> dict[str, Array]:
    quartiles = np.quantile(known, [0.25, 0.5, 0.75])
    # Three digits would round years to decades.
    edges = np.unique([round(q) if abs(q) >= 1_000 else float(f"{q:.3g}") for q in quartiles])
    inner = [f"{low:g} to under {high:g}" for low, high in itertools.pairwise(edges)]
    labels = [f"Under {edges[0]:g}", *inner, f"{edges[-1]:g} or over"]
    places = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, side="right"))
    return {label: places == place for place, label in enumerate(labels)}
