"""The public functions."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from clinrisk.catalog import find, load_schema
from clinrisk.cells import tidy
from clinrisk.data.infer import Directions, resolve_schema
from clinrisk.data.read import read_table
from clinrisk.errors import Notify, python_warning
from clinrisk.files import StrPath
from clinrisk.predictor import Predictor
from clinrisk.schema import Schema
from clinrisk.settings import Budget
from clinrisk.training.progress import Reporter, silent


def load(model: StrPath) -> Predictor:
    """Open a model file, or a shipped or published model by its name."""
    return Predictor.from_bundle(find(model), str(model))


def train(
    data: pd.DataFrame | StrPath,
    target: str | None = None,
    *,
    schema: Schema | StrPath | None = None,
    positive: object = None,
    numeric: bool = False,
    drop: str | Sequence[str] = (),
    group: str | None = None,
    case_control: bool = False,
    dp_epsilon: float | None = None,
    dp_delta: float | None = None,
    device: str = "auto",
    notify: Notify = python_warning,
    progress: Reporter = silent,
    **settings: Any,
) -> Predictor:
    """Train, calibrate and measure a model. Without a schema, one is guessed from the data."""
    # Imported here, so that `load` doesn't wait for scikit-learn.
    from clinrisk.training.fit import fit

    given = schema if schema is None or isinstance(schema, Schema) else load_schema(schema)
    directions = Directions(
        target=target,
        positive=_texts(positive),
        numeric=numeric,
        drop=_texts(drop),
        group=group,
        case_control=case_control,
    )
    if isinstance(data, pd.DataFrame):
        table = data.rename(columns=str)
    else:
        table = read_table(data, columns=directions.columns_needed(given), notify=notify)
    resolved = resolve_schema(table, given, directions)
    if budget := Budget.given(dp_epsilon, dp_delta):
        from clinrisk.privacy.dp import fit_private

        return fit_private(
            table,
            resolved,
            settings,
            budget,
            guessed=not given,
            device=device,
            notify=notify,
            report=progress,
        ).predictor
    return fit(table, resolved, settings, device=device, notify=notify, report=progress).predictor


def _texts(values: object) -> list[str]:
    several = values if isinstance(values, list | tuple | set) else [values]
    return [tidy(value) for value in several if value is not None]
