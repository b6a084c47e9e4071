"""The scikit-learn kinds, behind the same two calls as a network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import logit

from clinrisk.base.arrays import Array
from clinrisk.models.features import Features

# A pure leaf, or a unanimous vote, is no certainty.
SMALLEST_SHARE = 0.005
LARGEST_LOG_ODDS = 15.0


@dataclass(frozen=True)
class Preprocessor:
    """Answers (rows, items) to numbers without gaps. With no imputer, a gap is the average."""

    features: Features
    imputer: Any = None

    @property
    def width(self) -> int:
        return int(self.features.informative.sum())

    def with_gaps(self, answers: Array) -> Array:
        features = self.features
        columns = features.centred(torch.tensor(answers), unknown=np.nan)
        return columns[:, features.informative].numpy()

    def filled(self, columns: Array) -> Array:
        return np.nan_to_num(columns) if self.imputer is None else self.imputer.transform(columns)

    def __call__(self, answers: Array) -> Array:
        return self.filled(self.with_gaps(answers))


@dataclass(frozen=True)
class Classical:
    design: Preprocessor
    estimator: Any

    def prepare(self, answers: Array) -> Array:
        return self.design(answers)

    def score(self, inputs: Array) -> Array:
        """Log-odds, a margin, or a standardized score."""
        estimator = self.estimator
        if not hasattr(estimator, "classes_"):
            return estimator.predict(inputs).astype(np.float64)
        if hasattr(estimator, "decision_function"):
            return estimator.decision_function(inputs).astype(np.float64)
        if hasattr(estimator, "predict_joint_log_proba"):
            log_odds = np.diff(estimator.predict_joint_log_proba(inputs.astype(np.float64)))[:, 0]
            return LARGEST_LOG_ODDS * np.arcsinh(log_odds / LARGEST_LOG_ODDS)
        shares = estimator.predict_proba(inputs)[:, 1].astype(np.float64)
        return logit(shares.clip(SMALLEST_SHARE, 1 - SMALLEST_SHARE))
