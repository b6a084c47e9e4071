"""The public functions."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from clinrisk.bundle import Bundle
from clinrisk.catalog import locate
from clinrisk.data.infer import infer_schema
from clinrisk.data.read import read_table
from clinrisk.errors import ClinriskError
from clinrisk.files import StrPath
from clinrisk.predictor import Notify, Predictor, python_warning
from clinrisk.schema import Schema
from clinrisk.training.fit import fit
from clinrisk.training.progress import Reporter, silent


def load(model: StrPath) -> Predictor:
    """Open a model file, or a shipped model by its name."""
    return Predictor.from_bundle(Bundle.read(locate(model)), str(model))


def train(
    data: pd.DataFrame | StrPath,
    target: str | None = None,
    *,
    schema: Schema | StrPath | None = None,
    positive: object = None,
    drop: Sequence[str] = (),
    device: str = "auto",
    notify: Notify = python_warning,
    progress: Reporter = silent,
    **settings: Any,
) -> Predictor:
    """Train, calibrate and measure a model. Without a schema, one is guessed from the data."""
    table = data if isinstance(data, pd.DataFrame) else read_table(data)
    if schema is None:
        if target is None:
            raise ClinriskError("Name the outcome column, or give a schema.")
        schema = infer_schema(table, target, [str(positive)] if positive else [], drop)
    elif not isinstance(schema, Schema):
        schema = Schema.load(schema)
    return fit(table, schema, settings, device=device, notify=notify, report=progress)
