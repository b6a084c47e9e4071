"""The base of all stored plain data: immutable, validated, and strict about unknown keys."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from clinrisk.base.errors import ClinriskError

# The version that this release writes. Schemas, models and federated runs share one numbering,
# because they embed the same records.
FORMAT_VERSION = 3
# By pydantic's type of error, whose own messages speak of Python's types.
_PROBLEMS = {
    "value_error": "{error}",
    "extra_forbidden": "no such setting; check its spelling",
    "missing": "this must be given",
    "string_too_short": "this can't be empty",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length}",
    "greater_than": "give a number above {gt:,.12g}",
    "greater_than_equal": "give a number of {ge:,.12g} or more",
    "less_than": "give a number below {lt:,.12g}",
    "less_than_equal": "give a number of {le:,.12g} or less",
    "literal_error": "choose {expected}",
    "union_tag_invalid": "its {discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "give its {discriminator}",
}
# By the first word of any other type, such as int_parsing.
_WANTED = {"int": "a whole number", "bool": "true or false", "string": "text"}
_WANTED |= dict.fromkeys(("float", "finite"), "a number") | dict.fromkeys(
    ("tuple", "list"), "a list"
)
_WANTED |= dict.fromkeys(("dict", "model"), "a table of keys and values")


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @classmethod
    def parse(cls, fields: Mapping[str, Any], source: str) -> Self:
        """Build a record from outside input, reporting every problem at once."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            lines = [f"- {_describe(fields, problem)}" for problem in error.errors()[:20]]
            raise ClinriskError("\n".join([f"Correct this in {source}:", *lines])) from error

    def changed(self, **fields: Any) -> Self:
        """A validated copy with some fields replaced."""
        return self.parse({**dict(self), **fields}, f"the {type(self).__name__.lower()}")


def check_format_version(version: object, source: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise ClinriskError(
            f"{source} has format version {version}, and this clinrisk reads up to version "
            f"{FORMAT_VERSION}. Upgrade clinrisk to open it."
        )


def _in_plain_words(problem: Mapping[str, Any]) -> str:
    if template := _PROBLEMS.get(problem["type"]):
        return template.format(**problem.get("ctx", {}))
    wanted = _WANTED.get(problem["type"].partition("_")[0])
    return f"give {wanted}" if wanted else "this value can't be used"


def _describe(fields: Mapping[str, Any], problem: Mapping[str, Any]) -> str:
    place, node = [], fields
    for step in problem["loc"]:
        try:
            node = node[step]
        except (KeyError, IndexError, TypeError):
            if step == problem["loc"][-1]:
                place.append(str(step))
            continue
        if isinstance(step, int):
            name = node.get("name") if isinstance(node, Mapping) else None
            place.append(f"'{name}'" if name else f"entry {step + 1}")
        else:
            place.append(step)
    message = _in_plain_words(problem)
    return f"{' > '.join(place)}: {message}" if place else message
