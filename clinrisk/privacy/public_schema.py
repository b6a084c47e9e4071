"""Differential privacy takes the levels and ranges of a schema as public knowledge."""

from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure
from clinrisk.spec.schema import Schema

ORIGINS = {
    "guessed": "The schema was guessed from patients' rows",
    "sealed": "The schema's rare codes were sealed by counting patients' rows",
    "unknown": "The schema is from an older model, which doesn't say whether it was guessed",
}
FOR_DP_SGD = (
    "What was taken from those rows describes the patients, and lies outside the guarantee."
)
FOR_NOISE = (
    "The noise is scaled by each number's range, and a guessed range is so wide that the noise "
    "drowns the answers."
)


def require_public(schema: Schema, why: str, *, confirmed: bool) -> None:
    if schema.origin != "declared" and not confirmed:
        raise ClinriskError(
            f"{ORIGINS[schema.origin]}. {why} Train with a schema whose levels and ranges come "
            "from a codebook or from clinical knowledge, and which has no 'origin' line",
            Cure("schema"),
            ". Or check this schema's levels, ranges, codes and filters, and confirm that "
            "they are public",
            Cure("public_schema", True),
            ".",
        )


def schema_fact(schema: Schema) -> dict[str, str]:
    """For the card of a model whose schema has passed `require_public`."""
    if schema.origin == "declared":
        return {"Schema": "Supplied by the user, and taken as public."}
    confirmed = "The user confirmed that its levels and ranges are public."
    return {"Schema": f"{ORIGINS[schema.origin]}. {confirmed}"}
