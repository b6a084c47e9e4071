"""The choices made so far on the Train page, and the schema that they amount to."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from clinrisk.base.errors import ClinriskError, listing
from clinrisk.data.checks.inspection import Inspection, inspect_table
from clinrisk.data.columns import Columns
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.jobs.supervisor import submit_job
from clinrisk.report.words import ALREADY_PRESENT
from clinrisk.spec.schema import Choice, Outcome, Question, Schema
from clinrisk.workspace.datasets import Upload

KNOWN_AT_START = "Every predictor was known at the start of follow-up."
FOLLOW_UP_COMPLETE = "Follow-up is complete: every patient's outcome is known for the whole period."


@dataclass
class Choices:
    given: Schema | None = None
    hints: SchemaHints = field(default_factory=SchemaHints)
    about: dict[str, Any] = field(default_factory=dict)
    outcome: dict[str, Any] = field(default_factory=dict)
    questions: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass
class Setup:
    step: int = 0
    upload: Upload | None = None
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    choices: Choices = field(default_factory=Choices)
    name: str = ""
    future: bool | None = None
    confirmations: dict[str, bool] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    device: str = "auto"
    # The last refused change, shown once.
    problem: str = ""
    # Changes with each edit, to give the table editor a fresh start from the new schema.
    revision: str = ""
    _resolved: tuple[object, Schema] | None = None
    _inspection: Inspection | None = None

    @contextmanager
    def changing(self) -> Iterator[Choices]:
        """A transaction: the choices are rolled back if they don't give a valid schema."""
        before = deepcopy(self.choices)
        try:
            yield self.choices
            self.schema()
        except ClinriskError as error:
            self.choices, self.problem = before, str(error)
        self.revision = uuid.uuid4().hex

    def set_hints(self, **hints: Any) -> None:
        with self.changing() as choices:
            choices.hints = replace(choices.hints, **hints)

    def choose_target(self, target: str | None) -> None:
        with self.changing() as choices:
            choices.hints = replace(
                choices.hints, target=target, positive=(), negative=(), numeric=False
            )
            if choices.given:
                choices.given = choices.given.changed(outcome=Outcome())

    def adopt(self, schema: Schema | None) -> None:
        """Start from a schema, or from a fresh guess."""
        with self.changing() as choices:
            hints = choices.hints
            if schema and schema.outcome.column:
                hints = replace(hints, target=None, positive=(), negative=(), numeric=False)
            elif choices.given and not hints.target:
                hints = replace(hints, target=choices.given.outcome.column or None)
            if schema and not any(name in Columns(self.table) for name in schema.columns):
                raise ClinriskError(
                    f"That schema reads {listing(schema.columns)}, and the data has none of them."
                )
            choices.given, choices.questions = schema, {}
            choices.hints = replace(hints, kinds={})

    def use_table(self, upload: Upload, table: pd.DataFrame) -> None:
        """Take a new file. Choices are kept if they fit it; if not, the user is told."""
        self.upload, self.table, self._resolved, self._inspection = upload, table, None, None
        self.confirmations = {}
        try:
            self.schema()
        except ClinriskError as error:
            if self.choices != Choices():
                self.choices = Choices(about=self.choices.about, outcome=self.choices.outcome)
                self.problem = f"The earlier choices of columns don't fit this file. {error}"

    def schema(self) -> Schema:
        choices = self.choices
        hints = choices.hints
        if follow_up := choices.outcome.get("follow_up"):
            hints = replace(hints, drop=[*hints.drop, follow_up])
        inputs = (choices.given, hints)
        if not self._resolved or self._resolved[0] != inputs:
            self._resolved = deepcopy(inputs), resolve_schema(self.table, *inputs)
        schema = self._resolved[1]
        questions = [_edited(q, choices.questions.get(q.name, {})) for q in schema.questions]
        examples = () if choices.questions else schema.examples
        outcome = schema.outcome.changed(**choices.outcome)
        return schema.changed(
            **choices.about, outcome=outcome, questions=questions, examples=examples
        )

    def inspection(self) -> Inspection:
        schema = self.schema()
        if not self._inspection or self._inspection.schema != schema:
            self._inspection = inspect_table(self.table, schema)
        return self._inspection

    @property
    def is_future(self) -> bool:
        if self.future is None:
            return self.schema().outcome.horizon not in ("", ALREADY_PRESENT)
        return self.future

    def confirmed(self) -> list[str]:
        return [text for text, ticked in self.confirmations.items() if ticked and self.is_future]

    def unconfirmed(self) -> str | None:
        """What a future outcome still needs before training."""
        outcome = self.schema().outcome
        if not self.is_future:
            return None
        if not outcome.horizon:
            return "Say over what period the outcome occurs."
        if not self.confirmations.get(KNOWN_AT_START):
            return "Confirm that the predictors were known at the start."
        measured = outcome.follow_up and outcome.follow_up_needed
        if not measured and not self.confirmations.get(FOLLOW_UP_COMPLETE):
            return "Confirm that follow-up is complete, or give a follow-up column and the period."
        return None

    def submit(self, kind: str, action: str, fields: dict[str, Any], admin: str) -> int:
        """Queue a job on this file and schema, with `fields` added to its request."""
        assert self.upload
        request = {
            "name": self.model_name(),
            "schema": self.schema().model_dump(mode="json"),
            "device": self.device,
            "confirmations": self.confirmed(),
        }
        title = f"{action} on {self.upload.name}"
        return submit_job(kind, title, request | fields, self.upload, admin)

    def model_name(self) -> str:
        slug = re.sub(r"[^a-z0-9]+", "-", self.schema().outcome.column.lower()).strip("-")
        return self.name or f"{slug[:40] or 'model'}-local"


def _edited(question: Question, edits: dict[str, Any]) -> Question:
    edits = {name: value for name, value in edits.items() if name in type(question).model_fields}
    if isinstance(question, Choice) and "levels" in edits:
        # The levels may have changed since, as when one was declared missing.
        current = {level.file_codes for level in question.levels}
        kept = [level for level in edits["levels"] if level.file_codes in current]
        named = {level.file_codes for level in kept}
        added = [level for level in question.levels if level.file_codes not in named]
        edits["levels"] = kept + added
    return question.changed(**edits) if edits else question
