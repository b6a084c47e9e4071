"""The public functions."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from clinrisk.base.cells import tidy
from clinrisk.base.errors import Notify, python_warning
from clinrisk.base.files import StrPath
from clinrisk.base.progress import Reporter, silent
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.models.predictor import Predictor
from clinrisk.spec.schema import Schema
from clinrisk.spec.settings import Budget
from clinrisk.tables.read import read_table
from clinrisk.workspace.catalog import load_schema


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
    hints = SchemaHints(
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
        table = read_table(data, columns=hints.columns_needed(given), notify=notify)
    resolved = resolve_schema(table, given, hints)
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
