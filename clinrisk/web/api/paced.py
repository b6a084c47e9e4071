"""A model that predicts in slices, so that other work can run between them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.explain.likely_range import LikelyForms
from clinrisk.models.model import Model
from clinrisk.outcomes.results import Result
from clinrisk.web.api.worker import Pause

CELLS_A_SLICE = 2**15


@dataclass(frozen=True, repr=False, kw_only=True)
class PacedModel(Model):
    """A likely range and an explanation make all their predictions through `result`."""

    shared: Model
    pause: Pause

    @classmethod
    def of(cls, model: Model, pause: Pause) -> Self:
        parts = {part.name: getattr(model, part.name) for part in fields(Model)}
        return cls(**parts, shared=model, pause=pause)

    @cached_property
    def likely_forms(self) -> LikelyForms:
        """The draws are worked out once for a model, and not for each request."""
        return self.shared.likely_forms

    def result(self, answers: Array, baseline_risk: float | None = None) -> Result:
        step, results = max(1, CELLS_A_SLICE // answers.shape[1]), []
        for rows in np.split(answers, range(step, len(answers), step)):
            self.pause(len(rows))
            results.append(super().result(rows, baseline_risk))
        columns = [vars(result) for result in results]
        joined = {name: np.concatenate([each[name] for each in columns]) for name in columns[0]}
        return type(results[0])(**joined)
