"""Reads a FHIR QuestionnaireResponse into answers by question. An omitted answer is unknown."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from clinrisk.base.errors import ClinriskError, listing, shorten
from clinrisk.data.json_answers import (
    MOST_LISTED,
    BadAnswerError,
    allowed_answers,
    unknown_question,
)
from clinrisk.data.layout import Layout
from clinrisk.fhir.questionnaire import NONE_OF_THESE, canonical_url, code_of
from clinrisk.spec.schema import Checkboxes, Choice, Number, Question

# A version's number has at most nine digits, so it is never taken for a fingerprint.
FINGERPRINT, _VERSION = "[0-9a-f]{10}", "[0-9]{1,9}"
# These are copied into the RiskAssessment, so they must be a valid FHIR string and URI.
_TEXT = Field(default=None, min_length=1, max_length=1_000)
_URI = Field(default=None, pattern=r"^\S+$", max_length=1_000)
# A list stops at its first fault, since describing thousands of faults takes seconds.
_ELEMENTS: Any = Field(default_factory=list, fail_fast=True)


class _Element(BaseModel):
    """Any key that R4 doesn't define is refused: a misspelt one would lose an answer silently."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, str_strip_whitespace=True)
    # The elements of R4 that change no result, as a regular expression.
    ignored: ClassVar[str]

    modifier_extension: list[Any] = Field(default=[], max_length=0)

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_keys(cls, given: Any) -> Any:
        read = {field.alias for field in cls.model_fields.values()}
        for key in given.keys() - read if isinstance(given, dict) else ():
            # A key that starts with an underscore holds a primitive value's extensions.
            if not re.fullmatch(rf"id|extension|_\w+|{cls.ignored}", key):
                raise ValueError(f"FHIR R4 has no element {shorten(key)!a} here")
        return given


class Identifier(_Element):
    ignored = "use|type|period|assigner"

    system: str | None = _URI
    value: str | None = _TEXT


class Reference(_Element):
    ignored = "type"

    reference: str | None = _URI
    identifier: Identifier | None = None
    display: str | None = _TEXT


class Coding(_Element):
    ignored = "version|display|userSelected"

    system: str | None = None
    code: str | None = None


class ResponseAnswer(_Element):
    ignored = "value[A-Z][a-zA-Z]+"

    value_decimal: float | None = None
    value_integer: int | None = None
    value_coding: Coding | None = None
    item: "list[ResponseItem]" = _ELEMENTS


class ResponseItem(_Element):
    ignored = "definition|text"

    link_id: str
    answer: list[ResponseAnswer] = _ELEMENTS
    item: "list[ResponseItem]" = _ELEMENTS


class QuestionnaireResponse(_Element):
    ignored = (
        "meta|language|text|contained|identifier|basedOn|partOf|encounter|authored|author|source"
    )

    resource_type: Literal["QuestionnaireResponse"]
    # A response that was entered in error has no risk to give.
    status: Literal["in-progress", "completed", "amended", "stopped"]
    id: str | None = Field(default=None, pattern=r"^[A-Za-z0-9.-]{1,64}$")
    questionnaire: str | None = None
    subject: Reference | None = None
    item: list[ResponseItem] = _ELEMENTS


def pin_of(response: QuestionnaireResponse, name: str) -> dict[str, int | str]:
    """The `version` or `fingerprint` after the bar in the URL of the answered Questionnaire."""
    if response.questionnaire in (None, canonical_url(name)):
        return {}
    url, _, pin = str(response.questionnaire).partition("|")
    if url == canonical_url(name) and re.fullmatch(_VERSION, pin):
        return {"version": int(pin)}
    if url == canonical_url(name) and re.fullmatch(FINGERPRINT, pin):
        return {"fingerprint": pin}
    raise ClinriskError(
        f"This response is to another Questionnaire. This model's is {canonical_url(name)}, "
        "which may end with | and a version's number or fingerprint."
    )


def _answered(items: list[ResponseItem]) -> Iterator[ResponseItem]:
    """A form's software may nest the items in groups of its own."""
    for item in items:
        if item.answer:
            yield item
        yield from _answered(
            [*item.item, *(nested for answer in item.answer for nested in answer.item)]
        )


def _only_value(answer: ResponseAnswer) -> float | Coding | None:
    values = answer.value_decimal, answer.value_integer, answer.value_coding
    given = [value for value in values if value is not None]
    return given[0] if len(given) == 1 else None


def _by_code(names: list[str]) -> dict[str, str]:
    return {code_of(name): name for name in reversed(names)}


def _named(value: object, by_code: dict[str, str], system: str) -> str | None:
    if not isinstance(value, Coding) or value.system not in (None, system):
        return None
    return by_code.get(value.code or "")


def _is_none(value: object) -> bool:
    if not isinstance(value, Coding):
        return False
    return value.system in (None, NONE_OF_THESE["system"]) and value.code == NONE_OF_THESE["code"]


def _answer(question: Question, item: ResponseItem, system: str) -> Any:
    values = [_only_value(answer) for answer in item.answer]
    if isinstance(question, Number):
        if len(values) == 1 and isinstance(values[0], int | float):
            return values[0]
        expected = f"one valueDecimal: {allowed_answers(question)}"
    elif isinstance(question, Choice):
        labels = [level.label for level in question.levels]
        if len(values) == 1 and (label := _named(values[0], _by_code(labels), system)):
            return label
        expected = f"one valueCoding, with a code of {_codes(labels, system)}"
    else:
        assert isinstance(question, Checkboxes)
        names = [option.name for option in question.options]
        by_code = _by_code(names)
        ticked = {_named(value, by_code, system) for value in values}
        if all(ticked) or (len(values) == 1 and _is_none(values[0])):
            return {name: name in ticked for name in names}
        expected = (
            f"a valueCoding for each option that applies, with codes of {_codes(names, system)}, "
            f"or the code 'none' of {NONE_OF_THESE['system']} alone"
        )
    raise BadAnswerError(
        question.name, f"'{question.name}' takes {expected}. Leave it out if it is unknown."
    )


def _codes(names: list[str], system: str) -> str:
    return f"{system} ({listing(map(code_of, names), MOST_LISTED)})"


def answers_of(response: QuestionnaireResponse, layout: Layout, name: str) -> dict[str, Any]:
    """The answers as `read_json_answers` takes them, which then checks their ranges."""
    questions = {question.name.strip(): question for question in layout.schema.questions}
    answers: dict[str, Any] = {}
    for item in _answered(response.item):
        if not (question := questions.get(item.link_id)):
            raise unknown_question(layout, item.link_id)
        if question.name in answers:
            raise BadAnswerError(question.name, f"'{question.name}' has two items. Send only one.")
        answers[question.name] = _answer(question, item, canonical_url(name))
    return answers
