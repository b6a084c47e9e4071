"""The part of the Outcome step that chooses the rows, and how they measure the model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from clinrisk.base import cells
from clinrisk.data.checks.reporting import unreported_notice
from clinrisk.data.filters import parse_rules
from clinrisk.data.table_options import by_column
from clinrisk.spec.schema import Schema
from clinrisk.spec.vocabulary import in_order
from clinrisk.tables.columns import Columns
from clinrisk.ui.admin.train.controls import column_picker
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound

MOST_VALUES = 50


def draw_rows(setup: Setup, schema: Schema) -> None:
    column_picker(
        setup,
        "Patient id",
        schema.patient_id,
        lambda column: setup.set_hints(group=column or ""),
        placeholder="None: each row is another patient",
    )
    if setup.reports_in_detail:
        _draw_reporting(setup, schema)
    elif unreported := unreported_notice(schema):
        st.info(plain(unreported))
    _draw_missing_codes(setup, schema)
    hints = setup.choices.hints
    with st.expander("Use only some rows", expanded=bool(hints.keep or hints.rules)):
        _draw_filters(setup)
        for rule in schema.filters:
            st.caption(plain(f"Left out: rows where {rule.reason}."))


def _draw_reporting(setup: Setup, schema: Schema) -> None:
    set_subgroups = partial(setup.set_about, "subgroups")
    _columns_picker(setup, "Report results by", schema.subgroups, set_subgroups)
    with st.expander("Compare and validate", expanded=bool(schema.compare or schema.validate_by)):
        _columns_picker(
            setup, "Existing scores, as risks or points", schema.compare, setup.choose_scores
        )
        column_picker(
            setup,
            "Also hold out each site or period in",
            schema.validate_by,
            lambda column: setup.set_hints(validate_by=column or ""),
            placeholder="None",
        )
        st.caption("These columns are not asked on the form.")


def _draw_missing_codes(setup: Setup, schema: Schema) -> None:
    """For the columns that have no list of their own, such as the follow-up time or a score."""
    declared = setup.choices.hints.missing
    has_own_list = {*schema.answer_columns, schema.outcome.column * bool(schema.outcome.positive)}
    pairs = [f"{n}={code}" for n in declared if n not in has_own_list for code in declared[n]]

    def changed(text: str) -> None:
        with setup.changing() as choices:
            typed = by_column([p for p in text.split(";") if p.strip()], "A code", "days=9999")
            typed = {
                n: [c for part in parts for c in part.split(", ")] for n, parts in typed.items()
            }
            others = {name: codes for name, codes in declared.items() if name in has_own_list}
            choices.hints = replace(choices.hints, missing=others | typed)
        setup.refused_codes = text if setup.problem else ""

    st.text_input(
        "Codes for not known",
        placeholder="e.g. days=9999; score=-1",
        help="For a time, a date, a numeric outcome, an existing score or a filter's column.",
        **bound("train-other-missing", setup.refused_codes or "; ".join(pairs), changed),
    )


def _columns_picker(
    setup: Setup, label: str, chosen: tuple[str, ...], changed: Callable[[list[str]], None]
) -> None:
    columns = list(setup.table.columns)
    arguments = bound(f"train-{label}", [name for name in chosen if name in columns], changed)
    st.multiselect(label, columns, placeholder="None", **arguments)


def _draw_filters(setup: Setup) -> None:
    keep, rules = setup.choices.hints.keep, setup.choices.hints.rules
    names = list(setup.table.columns)
    column = st.selectbox("Column", names, None, key="train-filter", persist_state="session")
    if not column:
        return

    def changed(values: list[str]) -> None:
        setup.set_hints(keep={name: v for name, v in {**keep, column: values}.items() if v})

    commonest = Columns(setup.table).get(column).value_counts().index[:MOST_VALUES]
    values = in_order([cells.tidy(value) for value in commonest])
    arguments = bound("train-keep", list(keep.get(column, [])), changed)
    st.multiselect("Keep rows with", values, placeholder="Any value", **arguments)

    def set_bound(comparison: str, text: str) -> None:
        others = [r for r in rules if (r.column, r.comparison) != (column, comparison)]
        with setup.changing() as choices:
            ranges = parse_rules([f"x{comparison}{text}"] if text.strip() else [])
            bounds = [rule.changed(column=column) for rule in ranges]
            choices.hints = replace(choices.hints, rules=[*others, *bounds])

    with st.container(horizontal=True):
        for label, comparison in (("From", ">="), ("To under", "<")):
            typed = [r.keep[0] for r in rules if (r.column, r.comparison) == (column, comparison)]
            binding = bound(f"train-range-{label}", "".join(typed), partial(set_bound, comparison))
            st.text_input(label, placeholder="A number, or 2024-01-31", **binding)
