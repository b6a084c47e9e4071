"""The choices made so far on the Train page, and the schema that they amount to."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from clinrisk.assessment.words import ALREADY_PRESENT
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.notices import Notice
from clinrisk.data.checks.inspection import Inspection, inspect_table
from clinrisk.data.headers import Headers
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.jobs.supervisor import submit_job
from clinrisk.spec.card import SMALLEST_GROUP
from clinrisk.spec.schema import Choice, Outcome, Question, Schema
from clinrisk.tables.columns import Columns
from clinrisk.workspace.datasets import Upload

PRESENT, FUTURE, FORECAST = "present", "future", "forecast"
KNOWN_AT_START = "Every predictor was known at the start of follow-up."
FOLLOW_UP_COMPLETE = "Follow-up is complete: every patient's outcome is known for the whole period."
FOLLOW_UP_INCOMPLETE = (
    "Follow-up is incomplete: {lost} of {rows:,} rows have no outcome and are left out, so the "
    "model speaks only for patients who stay. Every other outcome is known for the whole period."
)
# What the user says of the file itself still holds when its schema is replaced.
OF_THE_FILE = ("synthetic", "credit", "population")


def _new_key() -> str:
    return uuid.uuid4().hex


@dataclass
class Choices:
    given: Schema | None = None
    hints: SchemaHints = field(default_factory=SchemaHints)
    about: dict[str, Any] = field(default_factory=dict)
    outcome: dict[str, Any] = field(default_factory=dict)
    questions: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The action threshold's fields as typed, which may not yet be complete.
    action: dict[str, Any] = field(default_factory=dict)


@dataclass
class Setup:
    step: int = 0
    upload: Upload | None = None
    # The file and options last given. They become `upload` once they can be read.
    offered: Upload = field(default_factory=lambda: Upload("", b""))
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    choices: Choices = field(default_factory=Choices)
    name: str = ""
    # The timing that the user chose, if any.
    chosen_timing: str | None = None
    confirmations: dict[str, bool] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    device: str = "auto"
    # The choices in the last step of Studies and of Federation.
    options: dict[str, Any] = field(default_factory=dict)
    # The set-up of the file before this one, which the user may take over.
    earlier: "Setup | None" = None
    # The last refused change, shown once.
    problem: str = ""
    # The ids of the uploaders' own copies, which go with the set-up's file.
    file_ids: set[str] = field(default_factory=set)
    # New keys empty the uploaders and the table editor, which can't be set.
    file_key: str = field(default_factory=_new_key)
    dictionary_key: str = field(default_factory=_new_key)
    editor_key: str = field(default_factory=_new_key)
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
            self.choices, self.problem = before, error.notice

    def copy(self) -> "Setup":
        """An independent copy. It shares the table and what derives from it, which never change."""
        shared = (self.table, self.earlier, self._resolved, self._inspection)
        return deepcopy(self, {id(part): part for part in shared})

    @property
    def uploads(self) -> list[Upload]:
        """Every file that the set-up holds, or holds choices for."""
        uploads = [self.upload, self.offered, self.earlier and self.earlier.upload]
        return [upload for upload in uploads if upload and upload.name]

    def without_deleted(self) -> "Setup":
        """The set-up, less all that came from files which were deleted for good."""
        if not any(upload.is_deleted for upload in self.uploads):
            return self
        if not self.upload or self.upload.is_deleted:
            return Setup()
        setup = self.copy()
        setup.go_to(self.step)
        setup.earlier = None
        setup.renew("file_key")
        return setup

    def go_to(self, step: int) -> None:
        self.step, self.offered = step, self.upload or self.offered
        self.renew("editor_key")

    def renew(self, key: str) -> None:
        setattr(self, key, _new_key())

    def set_hints(self, **hints: Any) -> None:
        with self.changing() as choices:
            choices.hints = replace(choices.hints, **hints)

    def set_about(self, name: str, value: Any) -> None:
        """Set a field of the schema itself, such as its title or its subgroups."""
        with self.changing() as choices:
            choices.about[name] = value

    def choose_target(self, target: str | None) -> None:
        with self.changing() as choices:
            choices.hints = replace(
                choices.hints, target=target, positive=(), negative=(), competing=(), numeric=False
            )
            choices.action = {}
            for name in ("unit", "min", "max", "last_score", "action"):
                choices.outcome.pop(name, None)
            if choices.given:
                choices.given = choices.given.changed(outcome=Outcome())

    def choose_timing(self, timing: str) -> None:
        with self.changing() as choices:
            self._drop_follow_up()
            choices.outcome["horizon"] = ALREADY_PRESENT if timing == PRESENT else ""
            if timing == FORECAST:
                choices.outcome["case_control"] = False
            self.chosen_timing = timing

    def set_follow_up(self, **hints: Any) -> None:
        """`hints` always has the time and start columns. Without a time there is no forecast."""
        with self.changing() as choices:
            self.chosen_timing = FORECAST
            choices.outcome["horizon"] = ""
            if hints["time"]:
                choices.hints = replace(choices.hints, **hints)
            else:
                self._drop_follow_up()

    def _drop_follow_up(self) -> None:
        choices = self.choices
        choices.hints = _without_follow_up(choices.hints)
        if choices.given:
            choices.given = choices.given.changed(outcome=choices.given.outcome.without_follow_up())

    def choose_scores(self, columns: list[str]) -> None:
        with self.changing() as choices:
            choices.hints = replace(choices.hints, compare=columns)
            choices.given = choices.given and choices.given.changed(compare=())

    def forget_competing(self) -> None:
        """Let the user's competing events replace the given schema's, even if there are none."""
        if given := self.choices.given:
            self.choices.given = given.changed(outcome=given.outcome.changed(competing=()))

    def adopt(self, schema: Schema | None) -> None:
        """Start from a schema, or from a fresh guess."""
        with self.changing() as choices:
            hints = choices.hints
            if schema and schema.outcome.column:
                hints = replace(hints, target=None, positive=(), negative=(), numeric=False)
                hints = _without_follow_up(hints)
            elif choices.given and not hints.target:
                hints = replace(hints, target=choices.given.outcome.column or None)
            if schema and not Headers(schema).needed(list(self.table.columns)):
                raise ClinriskError(
                    f"That schema reads {listing(schema.columns)}, and the data has none of them."
                )
            choices.given, choices.questions = schema and schema.as_forecast(), {}
            choices.hints = replace(hints, kinds={})
            if schema and schema.outcome.column:
                choices.about, choices.outcome = (
                    {name: value for name, value in typed.items() if name in OF_THE_FILE}
                    for typed in (choices.about, choices.outcome)
                )
                choices.action = {}
                # A schema that doesn't fit is refused here, before the confirmations are lost.
                self.schema()
                self.chosen_timing, self.confirmations = None, {}
        self.renew("editor_key")

    def use_table(self, upload: Upload, table: pd.DataFrame) -> None:
        """Take a file. A new file resets the choices. Rereading a file keeps those that fit."""
        if self.upload and self.upload.content != upload.content:
            if self.choices != Choices():
                # Only the earlier file's name and choices are kept, and none of its rows.
                name, count = self.upload.name, self.upload.deletions_before
                trace = Upload(name, b"", parts=self.upload.checksums, deletions_before=count)
                self.earlier = Setup(upload=trace)
                self.earlier._take_choices(self)
            self._take_choices(Setup())
        self.upload = self.offered = upload
        self.table, self._resolved, self._inspection = table, None, None
        self.confirmations = {}
        try:
            self.schema()
        except ClinriskError as error:
            if self.choices != Choices():
                self.choices = Choices(about=self.choices.about, outcome=self.choices.outcome)
                self.choices.about.pop("eligibility", None)
                unfit = "The earlier choices of columns don't fit this reading. "
                self.problem = Notice(unfit, error.notice)

    def _take_choices(self, other: "Setup") -> None:
        for name in ("choices", "name", "chosen_timing", "settings", "device", "options"):
            setattr(self, name, deepcopy(getattr(other, name)))

    def take_over_earlier(self) -> None:
        """Apply the choices that were made for the file before, if they fit this one."""
        if not self.earlier:
            return
        before = self.copy()
        self._take_choices(self.earlier)
        try:
            self.schema()
        except ClinriskError as error:
            self._take_choices(before)
            self.problem = Notice("The earlier choices don't fit this file. ", error.notice)
        else:
            self.earlier, self.confirmations = None, {}

    def schema(self) -> Schema:
        choices = self.choices
        inputs = (choices.given, choices.hints)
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
    def timing(self) -> str | None:
        outcome = self.schema().outcome
        if outcome.is_forecast:
            return FORECAST
        if self.chosen_timing and (self.chosen_timing, outcome.kind) != (FORECAST, "numeric"):
            return self.chosen_timing
        return {"": None, ALREADY_PRESENT: PRESENT}.get(outcome.horizon, FUTURE)

    @property
    def is_future(self) -> bool:
        return self.timing in (FUTURE, FORECAST)

    def statements(self) -> tuple[str, ...]:
        """What to confirm for a future outcome. A forecast measures its own follow-up."""
        if self.timing != FUTURE:
            return (KNOWN_AT_START,) if self.is_future else ()
        outcome = Columns(Headers(self.schema()).named(self.table)).get(
            self.schema().outcome.column
        )
        if lost := int(outcome.isna().sum()):
            # The statement is stored on the card, which withholds a small count.
            count = f"{lost:,}" if lost >= SMALLEST_GROUP else f"under {SMALLEST_GROUP}"
            return KNOWN_AT_START, FOLLOW_UP_INCOMPLETE.format(lost=count, rows=len(outcome))
        return KNOWN_AT_START, FOLLOW_UP_COMPLETE

    def confirmed(self) -> list[str]:
        return [text for text in self.statements() if self.confirmations.get(text)]

    def unconfirmed(self) -> str | None:
        """What a future outcome still needs before training."""
        if not self.is_future:
            return None
        if not self.schema().outcome.period:
            return "Say over what period the outcome occurs."
        if not self.confirmations.get(KNOWN_AT_START):
            return "Confirm that the predictors were known at the start."
        if len(self.confirmed()) < len(self.statements()):
            return "Confirm the statement on follow-up, or make it a forecast."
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


def _without_follow_up(hints: SchemaHints) -> SchemaHints:
    return replace(hints, time=None, start=None, horizon=None, time_unit=None, competing=())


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
