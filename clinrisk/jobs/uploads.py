"""Reads an upload, the same way on the page and in its job."""

import io

import pandas as pd

from clinrisk.base.errors import ignore, shorten
from clinrisk.data.visits import VisitTask, by_patient
from clinrisk.tables.read import RolesOf, Wanted, read_table
from clinrisk.tables.stack import stack
from clinrisk.workspace.datasets import Upload


def read_upload(
    upload: Upload, columns: Wanted | None = None, roles: RolesOf | None = None
) -> pd.DataFrame:
    """The reader's notes stay with the table, for `codebook.reading_notes`."""
    file = io.BytesIO(upload.content)
    file.name = upload.name
    dictionary = None if upload.dictionary is None else io.BytesIO(upload.dictionary)
    options = {**upload.options, "roles": roles}
    visits = options.pop("visits", None)
    table = read_table(file, columns=columns, dictionary=dictionary, notify=ignore, **options)
    return by_patient(table, VisitTask(**visits)) if visits else table


def stacked_upload(uploads: dict[str, Upload], column: str) -> tuple[Upload, str]:
    """Several files as one, and the name of the column that holds each row's key."""
    table, column = stack({name: read_upload(upload) for name, upload in uploads.items()}, column)
    name = shorten(" + ".join(upload.name for upload in uploads.values()))
    content = table.to_csv(index=False).encode()
    # The rows were settled when each file was read.
    rows = {"header_row": 1, "skip_rows": "none", "multiline": "yes"}
    options = {"separator": ",", "decimal": "point", **rows}
    parts = tuple(upload.sha256 for upload in uploads.values())
    count = min(upload.deletions_before for upload in uploads.values())
    return Upload(name, content, options, parts=parts, deletions_before=count), column
