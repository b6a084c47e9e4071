"""Guesses a schema from a table, or adjusts a given one, as the user directs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from clinrisk import cells
from clinrisk.data import infer_checkboxes as boxes
from clinrisk.data import infer_columns as single
from clinrisk.data import vocabulary
from clinrisk.data.codebook import column_info, spellings
from clinrisk.data.cohort import filter_rows
from clinrisk.data.columns import Columns
from clinrisk.data.formats.limits import MAX_COLUMNS
from clinrisk.data.infer_outcome import infer_outcome
from clinrisk.data.tally import Tally
from clinrisk.errors import ClinriskError, listing
from clinrisk.schema import (
    MAX_QUESTIONS,
    Checkboxes,
    Choice,
    Filter,
    Number,
    Outcome,
    Question,
    Schema,
    question_columns,
)

DROPPED = "left out on request"
PATIENT_ID = "the patient id"
KINDS = ("number", "choice")


@dataclass(frozen=True)
class Directions:
    """What the user says about a table. Whatever is left unsaid is guessed."""

    target: str | None = None
    positive: Sequence[str] = ()
    numeric: bool = False
    case_control: bool = False
    group: str | None = None
    drop: Sequence[str] = ()
    subgroups: Sequence[str] = ()
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)
    skip: Mapping[str, Sequence[str]] = field(default_factory=dict)
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)

    def columns_needed(self, given: Schema | None) -> list[str] | None:
        """The columns to read from a file: all of them, unless a schema says which."""
        named = [self.target, self.group, *self.drop, *self.keep, *self.skip, *self.missing]
        named += self.subgroups
        return None if given is None else [*given.columns, *filter(None, named)]


def resolve_schema(table: pd.DataFrame, given: Schema | None, directions: Directions) -> Schema:
    source = _Source(table, directions, given.filters if given else ())
    return source.adjusted(given) if given else source.guessed()


class _Source:
    def __init__(
        self, table: pd.DataFrame, directions: Directions, filters: Sequence[Filter]
    ) -> None:
        if table.shape[1] > MAX_COLUMNS:
            raise ClinriskError(f"The table has over {MAX_COLUMNS:,} columns. Select fewer.")
        self.columns, self.directions = Columns(table), directions
        self.filters = (*filters, *self._filters(table))
        for rule in self.filters:
            self.columns.get(rule.column, "column to filter by")
        kept, _ = filter_rows(self.filters, table)
        self.rows = Columns(table if kept.all() else table[kept])
        self.missing = {self.name(column): codes for column, codes in directions.missing.items()}
        self.kinds = {self.name(column): kind for column, kind in directions.kinds.items()}
        if wrong := set(self.kinds.values()) - set(KINDS):
            raise ClinriskError(f"A column's kind is number or choice, got {listing(wrong)}.")

    def name(self, column: str, role: str = "column") -> str:
        """A column's name as the table spells it."""
        return str(self.columns.get(column, role).name)

    def tally(self, name: str) -> Tally:
        info = column_info(self.columns.table, name)
        return Tally(name, self.rows.get(name), info, self.missing.get(name, ()))

    def _filters(self, table: pd.DataFrame) -> list[Filter]:
        filters = []
        for action, rules in (("keep", self.directions.keep), ("skip", self.directions.skip)):
            for column, values in rules.items():
                name = self.name(column, "column to filter by")
                codes = [c for value in values for c in spellings(column_info(table, name), value)]
                filters.append(Filter.parse({"column": name, action: codes}, "the row filter"))
        return filters

    def outcome(self, outcome: Outcome) -> Outcome:
        directions = self.directions
        target = directions.target or outcome.column
        if not target:
            return outcome
        name = self.name(target, "outcome column")
        if outcome.column and cells.name_key(name) != cells.name_key(outcome.column):
            raise ClinriskError(
                f"The schema's outcome is '{outcome.column}', not '{name}'. Leave the target "
                "out, or edit the schema's outcome along with its wording."
            )
        declared = self.missing.get(name, ())
        self.missing[name] = [*outcome.missing, *declared]
        if (
            directions.positive
            or directions.numeric
            or not (outcome.positive or outcome.kind == "numeric")
        ):
            found = infer_outcome(self.tally(name), directions.positive, numeric=directions.numeric)
            coding = {"column", "kind", "positive", "negative", "missing"}
            outcome = outcome.changed(**found.model_dump(include=coding))
        elif declared:
            negative = [code for code in outcome.negative if code not in declared]
            outcome = outcome.changed(missing=self.missing[name], negative=negative)
        return outcome.changed(case_control=outcome.case_control or directions.case_control)

    def guessed(self) -> Schema:
        outcome = self.outcome(Outcome())
        names = [str(name) for name in self.columns.table.columns]
        tallies = [self.tally(name) for name in names if name != outcome.column]
        patient_id = self._patient_id(tallies)
        groups = boxes.column_groups(
            [t for t in tallies if t.name not in {patient_id, *self.kinds}]
        )
        excluded = {patient_id: PATIENT_ID} if patient_id else {}
        for column in self.directions.drop:
            if column in groups and column not in self.columns:
                excluded |= {tally.name: DROPPED for tally, _ in groups[column]}
            elif self.name(column) != outcome.column:
                excluded[self.name(column)] = DROPPED

        found: dict[str, Question] = {}
        for group, members in groups.items():
            for tally, _ in members:
                if not boxes.is_ever_ticked(tally):
                    excluded.setdefault(tally.name, "an option that is never ticked")
            if used := [member for member in members if member[0].name not in excluded]:
                name = f"{group} (options)" if group in self.columns else group
                found[used[0][0].name] = boxes.as_column_group(name, used)
        grouped = {tally.name for members in groups.values() for tally, _ in members}
        for tally in tallies:
            if tally.name not in excluded and tally.name not in grouped:
                result = _question(tally, self.kinds.get(tally.name))
                if isinstance(result, str):
                    excluded[tally.name] = result
                else:
                    found[tally.name] = result
        questions = [found[name] for name in names if name in found]
        return self._schema({}, outcome, questions, patient_id, excluded)

    def _patient_id(self, tallies: list[Tally]) -> str:
        if self.directions.group is not None:
            return self.directions.group and self.name(self.directions.group, "patient id column")
        named = [
            tally
            for tally in tallies
            if (vocabulary.names_patient(tally.name) or tally.name.casefold() == "id")
            or tally.info.get("kind") == "patient id"
        ]
        # Of several ids, the patient's is the one that repeats most.
        ids = [tally for tally in named if single.is_identifier(tally)]
        return min(ids, key=lambda tally: tally.distinct).name if ids else ""

    def adjusted(self, schema: Schema) -> Schema:
        if self.kinds:
            raise ClinriskError("A schema states each question's kind. Change it there.")
        outcome, patient_id = self.outcome(schema.outcome), schema.patient_id
        if self.directions.group is not None:
            patient_id = self._patient_id([])
        known = {
            cells.name_key(name)
            for question in schema.questions
            for name in (question.name, *question_columns(question))
        }
        drop = [
            name if cells.name_key(name) in known else self.name(name)
            for name in self.directions.drop
        ]
        gone = set(map(cells.name_key, [*drop, patient_id, outcome.column]))
        questions = [kept for question in schema.questions if (kept := _without(question, gone))]
        names = {question.name for question in questions}
        questions = [
            _with_missing(question, self._missing_of(question))
            for question in questions
            if not (isinstance(question, Number) and question.derived)
            or set(question.derived.inputs) <= names
        ]
        base = dict(schema) if questions == list(schema.questions) else dict(schema, examples=())
        excluded = schema.excluded | dict.fromkeys(drop, DROPPED)
        return self._schema(base, outcome, questions, patient_id, excluded)

    def _missing_of(self, question: Question) -> list[str]:
        own = set(map(cells.name_key, question_columns(question)))
        return [
            c for name, codes in self.missing.items() if cells.name_key(name) in own for c in codes
        ]

    def _schema(
        self,
        base: dict[str, Any],
        outcome: Outcome,
        questions: list[Question],
        patient_id: str,
        excluded: dict[str, str],
    ) -> Schema:
        if not questions:
            reasons = "; ".join(f"'{name}': {why}" for name, why in list(excluded.items())[:8])
            raise ClinriskError(
                f"No column is left to ask about{f' ({reasons})' if reasons else ''}. "
                "The table needs a column of answers besides the outcome."
            )
        if len(questions) > MAX_QUESTIONS:
            raise ClinriskError(
                f"The table has {len(questions):,} questions, and the limit is {MAX_QUESTIONS}. "
                "Leave some columns out (--drop), or give a schema."
            )
        fields: dict[str, Any] = {
            "outcome": outcome,
            "questions": questions,
            "filters": self.filters,
        }
        fields |= {"patient_id": patient_id, "excluded": excluded}
        subgroups = [*base.get("subgroups", ()), *map(self.name, self.directions.subgroups)]
        fields["subgroups"] = list(dict.fromkeys(subgroups))
        return Schema.parse(base | fields, "the table or its schema")


def _question(tally: Tally, kind: str | None) -> Question | str:
    """The question that a column holds, or the reason to leave it out."""
    if kind and tally.distinct >= 2:
        if kind == "choice" and tally.distinct > single.MOST_LEVELS:
            raise ClinriskError(
                f"'{tally.name}' has too many values for a choice. Group them first."
            )
        return single.as_number(tally) if kind == "number" else single.as_choice(tally)
    if reason := single.reason_to_leave_out(tally):
        return reason
    if group := boxes.as_delimited_group(tally):
        return group
    if single.is_number(tally):
        return single.as_number(tally)
    return (
        "free text, or too many different values"
        if single.is_free_text(tally)
        else single.as_choice(tally)
    )


def _without(question: Question, gone: set[str]) -> Question | None:
    if {cells.name_key(question.name), cells.name_key(question.source)} & gone:
        return None
    if not isinstance(question, Checkboxes):
        return question
    options = [o for o in question.options if cells.name_key(question.option_column(o)) not in gone]
    return question.changed(options=options) if options else None


def _with_missing(question: Question, codes: list[str]) -> Question:
    missing = (*question.missing, *codes)
    if not isinstance(question, Choice):
        return question.changed(missing=missing)
    keys = set(map(cells.key, codes))
    levels = [
        level for level in question.levels if not keys & set(map(cells.key, level.file_codes))
    ]
    return question.changed(missing=missing, levels=levels)
