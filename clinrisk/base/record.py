"""The base of all stored plain data: immutable, validated, and strict about unknown keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from clinrisk.base.errors import ClinriskError

# The newest version that this release reads. Schemas, models and federated runs share one
# numbering, because they embed the same records.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Added:
    """Marks a field, or with `values` only those values of it, as new in a format version.

    For example, `time: Annotated[str, Added(2)] = ""` is a new field, and
    `model: Annotated[str, Added(2, values=("cox",))]` an old field with a new value.
    """

    version: int
    values: tuple[object, ...] = ()


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    # For a record that is new as a whole: its format version. Its fields then need no marker.
    added_in: ClassVar[int] = 1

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

    @model_serializer(mode="wrap")
    def _omit_unused_additions(self, serialize: SerializerFunctionWrapHandler) -> Any:
        """An older release refuses unknown keys, so a new field is written only when it is set."""
        dump = serialize(self)
        for name, added in additions(type(self)):
            if not added.values and not _uses(self, name, added):
                dump.pop(name, None)
        return dump


@cache
def additions(record: type[Record]) -> list[tuple[str, Added]]:
    """Each `Added` marker of a record class, with its field's name."""
    fields = record.model_fields.items()
    return [(name, m) for name, field in fields for m in field.metadata if isinstance(m, Added)]


def _uses(record: Record, name: str, added: Added) -> bool:
    value = getattr(record, name)
    if added.values:
        return value in added.values
    return value != type(record).model_fields[name].get_default(call_default_factory=True)


def format_version(value: object) -> int:
    """The oldest format version that can hold a record, or a list, tuple or dict of them."""
    if isinstance(value, Record):
        used = [a.version for name, a in additions(type(value)) if _uses(value, name, a)]
        return max([value.added_in, format_version(dict(value)), *used])
    if isinstance(value, dict):
        value = list(value.values())
    return max(map(format_version, value), default=1) if isinstance(value, list | tuple) else 1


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
