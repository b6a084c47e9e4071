"""Calibrated clinical risk from a questionnaire. Names not exported here are internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clinrisk.api import load, train
    from clinrisk.data.read import read_table
    from clinrisk.errors import ClinriskError
    from clinrisk.estimators import RiskClassifier, ScoreRegressor
    from clinrisk.predictor import Predictor
    from clinrisk.schema import Schema

__all__ = [
    "ClinriskError",
    "Predictor",
    "RiskClassifier",
    "Schema",
    "ScoreRegressor",
    "load",
    "read_table",
    "train",
]

_HOMES = {
    "ClinriskError": "errors",
    "Predictor": "predictor",
    "RiskClassifier": "estimators",
    "Schema": "schema",
    "ScoreRegressor": "estimators",
    "load": "api",
    "read_table": "data.read",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `clinrisk --help` should not pay.
    if name not in _HOMES:
        raise AttributeError(f"module 'clinrisk' has no attribute {name!r}")
    return getattr(import_module(f"clinrisk.{_HOMES[name]}"), name)
