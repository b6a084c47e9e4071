"""The results that only plain training gives: by subgroup, against a score, and by site."""

from collections.abc import Sequence

from clinrisk.base.errors import ClinriskError, listing
from clinrisk.spec.schema import Schema


def unreported_notice(schema: Schema) -> str:
    """What a study or a federation leaves undone of the schema, or "" if nothing."""
    asked = {
        "results by {}": schema.subgroups,
        "a comparison with {}": schema.compare,
        "holding out by {}": [schema.validate_by] if schema.validate_by else [],
    }
    parts = [words.format(listing(columns)) for words, columns in asked.items() if columns]
    if not parts:
        return ""
    return f"A study or a federation leaves out what only plain training does: {'; '.join(parts)}."


def refuse_subgroups(subgroups: str | Sequence[str] | None, method: str) -> None:
    if subgroups:
        raise ClinriskError(
            f"{method} gives no results by subgroup. Leave the subgroups out, and use `evaluate` "
            "on the finished model."
        )
