"""Reads an upload, the same way on the page and in its job."""

import io

import pandas as pd

from clinrisk.data.read import read_table
from clinrisk.errors import ignore
from clinrisk.workspace.datasets import Upload


def read_upload(upload: Upload, columns: list[str] | None = None) -> pd.DataFrame:
    """The reader's notes stay with the table, for `codebook.reading_notes`."""
    file = io.BytesIO(upload.content)
    file.name = upload.name
    dictionary = None if upload.dictionary is None else io.BytesIO(upload.dictionary)
    return read_table(file, columns=columns, dictionary=dictionary, notify=ignore, **upload.options)
