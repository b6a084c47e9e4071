"""The elements of a FHIR R4 QuestionnaireResponse, and the refusal of one that can't be read.

A refusal starts with `NOT_FHIR` only if R4 forbids what was sent. Any other says what clinrisk
can't use.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from clinrisk.base.errors import ClinriskError, shorten
from clinrisk.fhir.questionnaire import Resource, canonical_url

NOT_FHIR = "This is not valid FHIR R4"
# A version's number has at most nine digits, so it is never taken for a fingerprint.
FINGERPRINT, _VERSION = "[0-9a-f]{10}", "[0-9]{1,9}"
# A list stops at its first fault, since describing thousands of faults takes seconds.
_ELEMENTS: Any = Field(default_factory=list, fail_fast=True)
# Valid elements that may change the meaning of all the others.
_MODIFIERS = ("modifierExtension", "implicitRules")
# The kinds of pydantic's faults, besides a wrong type, that break a rule of R4.
_BREACHES = ("literal_error", "string_pattern_mismatch", "finite_number")


class _Element(BaseModel):
    """Any key that R4 doesn't define is refused: a misspelt one would lose an answer silently."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        strict=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        extra="allow",
    )
    # The elements of R4 that have no field here, as a regular expression.
    others: ClassVar[str]

    extension: "list[Extension]" = _ELEMENTS

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # FHIR forbids empty elements, but form tools leave them behind when a field is cleared.
        given = {key: value for key, value in given.items() if value not in (None, "", [], {})}
        if "resource_type" in cls.model_fields and given.get("resourceType") != cls.__name__:
            raise ValueError(f"clinrisk takes one resource, whose resourceType is {cls.__name__}")
        for key in given.keys() - {field.alias or name for name, field in cls.model_fields.items()}:
            if key in _MODIFIERS:
                raise ValueError(
                    f"clinrisk can't use a response with {key}, which may change what the answers "
                    "mean. Send the answers without it, if it changes nothing"
                )
            # A key that starts with an underscore holds a primitive value's extensions.
            if not re.fullmatch(rf"id|_\w+|{cls.others}", key):
                raise ValueError(f"{NOT_FHIR}, which has no element {shorten(key)!a} here")
        return given

    def as_sent(self) -> Resource:
        return self.model_dump(by_alias=True, exclude_unset=True)


class Coding(_Element):
    others = "version|userSelected"

    system: str = ""
    code: str = ""
    display: str = ""


class Extension(_Element):
    others = r"value[A-Z]\w+"

    url: str = ""
    value_boolean: bool | None = None
    value_code: str = ""
    value_string: str = ""
    value_coding: Coding | None = None


class Primitive(_Element):
    """The extensions of a primitive value, such as `_valueDecimal` for `valueDecimal`."""

    others = "id"


class Identifier(_Element):
    others = "use|type|period|assigner"

    system: str = Field(default="", pattern=r"^\S+$")
    value: str = ""


class Reference(_Element):
    others = "id"

    reference: str = ""
    type: str = ""
    identifier: Identifier | None = None
    display: str = ""


class Quantity(_Element):
    others = "id"

    value: float | None = None
    comparator: Literal["<", "<=", ">=", ">"] | None = None
    unit: str = ""
    system: str = ""
    code: str = ""


class ResponseAnswer(_Element):
    others = "value(Date|DateTime|Time|Uri|Attachment|Reference)"

    value_boolean: bool | None = None
    value_decimal: float | None = None
    value_integer: int | None = None
    value_string: str | None = None
    value_coding: Coding | None = None
    value_quantity: Quantity | None = None
    of_decimal: Primitive | None = Field(default=None, alias="_valueDecimal")
    of_integer: Primitive | None = Field(default=None, alias="_valueInteger")
    of_string: Primitive | None = Field(default=None, alias="_valueString")
    of_boolean: Primitive | None = Field(default=None, alias="_valueBoolean")
    item: "list[ResponseItem]" = _ELEMENTS

    @model_validator(mode="after")
    def _check_one_value(self) -> Self:
        if len(self._values()) > 1:
            raise ValueError(f"{NOT_FHIR}, in which an answer has at most one value")
        return self

    def _values(self) -> list[Any]:
        return [v for name, v in self if name.startswith("value") and v is not None]

    @property
    def value(self) -> Any:
        """None if the answer is empty, as is a Quantity that has only its unit."""
        match value := next(iter(self._values()), None):
            case Quantity(value=None) | Coding(code="", display="") | "":
                return None
            case str() if self.value_string is None:
                # A date or a URI must not be read as if it were text.
                return self.model_extra
        return value

    @property
    def extensions(self) -> list[Extension]:
        """Those of the value, and then the answer's own."""
        parts = [self.value_quantity, self.value_coding, self.of_decimal, self.of_integer]
        parts += [self.of_string, self.of_boolean]
        return [each for part in (*parts, self) if part for each in part.extension]


class ResponseItem(_Element):
    others = "definition"

    link_id: str
    text: str = ""
    answer: list[ResponseAnswer] = _ELEMENTS
    item: "list[ResponseItem]" = _ELEMENTS

    @property
    def children(self) -> "list[ResponseItem]":
        """R4 nests a question's items under its answer, and some tools under the question."""
        return [*self.item, *(nested for answer in self.answer for nested in answer.item)]


class QuestionnaireResponse(_Element):
    others = "meta|language|text|basedOn|partOf|author|source"

    resource_type: Literal["QuestionnaireResponse"]
    status: Literal["in-progress", "completed", "amended", "entered-in-error", "stopped"]
    id: str = Field(default="", pattern=r"^[A-Za-z0-9.-]{1,64}$")
    identifier: Identifier | None = None
    questionnaire: str = ""
    subject: Reference | None = None
    encounter: Reference | None = None
    authored: str = Field(default="", pattern=r"^[0-9]{4}(-[0-9]{2}(-[0-9]{2}(T.+)?)?)?$")
    contained: list[dict[str, Any]] = _ELEMENTS
    item: list[ResponseItem] = _ELEMENTS

    @model_validator(mode="after")
    def _check_usable(self) -> Self:
        if self.status == "entered-in-error":
            raise ValueError(
                "clinrisk gives no risk for a response whose status is entered-in-error. Send the "
                "corrected response"
            )
        if self.subject and self._type_of(self.subject) not in ("", "Patient"):
            raise ValueError(
                "clinrisk assesses a Patient, and this response's subject is another type of "
                "resource. Send the patient's own response"
            )
        try:
            json.dumps(self.context, allow_nan=False)
        except ValueError:
            raise ValueError(f"{NOT_FHIR}, in which every number is finite") from None
        return self

    def _type_of(self, subject: Reference) -> str:
        if subject.reference.startswith("#"):
            return str(self._by_reference.get(subject.reference, {}).get("resourceType", ""))
        in_url = re.search(r"(?:^|/)([A-Z][A-Za-z]+)/[^/]+(/_history/[^/]+)?$", subject.reference)
        return in_url[1] if in_url else subject.type.rpartition("/")[2]

    @property
    def _by_reference(self) -> dict[str, Resource]:
        return {f"#{resource.get('id')}": resource for resource in self.contained}

    @property
    def context(self) -> Resource:
        """The elements that tie a RiskAssessment to this response, its subject and encounter."""
        contained, context = self._by_reference, dict[str, Any]()
        for name, target in (("subject", self.subject), ("encounter", self.encounter)):
            if target and (sent := target.as_sent()):
                if target.reference.startswith("#") and target.reference not in contained:
                    del sent["reference"]
                context[name] = sent
        if self.id:
            context["basis"] = [{"reference": f"QuestionnaireResponse/{self.id}"}]
        elif self.identifier and self.identifier.value:
            identifier = self.identifier.as_sent()
            context["basis"] = [{"type": "QuestionnaireResponse", "identifier": identifier}]
        # A contained resource comes along if it is referred to, perhaps by another contained one.
        kept = [context]
        for resource in kept:
            references = re.findall(r'"reference": "(#[^"]+)"', json.dumps(resource))
            kept += [contained.pop(each) for each in references if each in contained]
        return context | {"contained": kept[1:]}


def fault_words(fault: Mapping[str, Any]) -> str:
    """One of pydantic's faults in a QuestionnaireResponse, in words that are true of FHIR."""
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] == "missing":
        return "clinrisk needs this element"
    if "recursion" in fault["type"]:
        return "clinrisk can't read items that are nested so deeply. Nest them less"
    if fault["type"] in ("model_type", "model_attributes_type", "dict_type"):
        return f"{NOT_FHIR}, which has an object here"
    is_breach = fault["type"].endswith("_type") or fault["type"] in _BREACHES
    return f"{NOT_FHIR if is_breach else 'clinrisk cannot read this'}. {fault['msg']}"


def pin_of(response: QuestionnaireResponse, name: str) -> dict[str, int | str]:
    """The `version` or `fingerprint` after the bar in the URL of the answered Questionnaire."""
    url, _, pin = response.questionnaire.partition("|")
    if response.questionnaire and url != canonical_url(name):
        raise ClinriskError(
            "This response may be to another Questionnaire, since clinrisk knows this model's "
            f"only by its canonical URL, {canonical_url(name)}. If the response is to that "
            "Questionnaire, give that URL as `questionnaire`."
        )
    if re.fullmatch(_VERSION, pin):
        return {"version": int(pin)}
    if re.fullmatch(FINGERPRINT, pin):
        return {"fingerprint": pin}
    if pin:
        raise ClinriskError(
            "clinrisk doesn't know the version after the | in `questionnaire`. Give the model's "
            "version number or its fingerprint there, or nothing for the current version."
        )
    return {}
