"""Size limits for a table."""

from clinrisk.base.errors import ClinriskError

MAX_BYTES = 2_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ClinriskError(
            f"it holds over {MAX_BYTES / 1e9:g} GB uncompressed, which is the limit. "
            "Export only the rows and columns that you need."
        )


def check_shape(*, rows: int = 0, columns: int = 0) -> None:
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise ClinriskError(
                f"it has over {limit:,} {what}, which is the limit. Export fewer {what}."
            )
