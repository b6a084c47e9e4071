"""Reads a file into a table."""

from pathlib import Path

import pandas as pd

from clinrisk.errors import ClinriskError
from clinrisk.files import StrPath, open_input


def read_table(path: StrPath) -> pd.DataFrame:
    with open_input(path) as file:
        try:
            if Path(path).suffix == ".parquet":
                return pd.read_parquet(file)
            return pd.read_csv(file, keep_default_na=False, na_values=[""])
        except ValueError as error:
            raise ClinriskError(f"Can't read {path}: {error}. Save it as CSV.") from error
