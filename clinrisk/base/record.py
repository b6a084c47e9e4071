"""The base of all stored plain data: immutable, validated, and strict about unknown keys."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from clinrisk.base.errors import ClinriskError

# The version that this release writes. Schemas, models and federated runs share one numbering,
# because they embed the same records.
FORMAT_VERSION = 3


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
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = "no such setting; check its spelling"
    return f"{' > '.join(place)}: {message}" if place else message
