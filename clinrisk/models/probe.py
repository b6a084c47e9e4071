"""Shows whether scikit-learn members still compute what they did when they were saved.

scikit-learn promises nothing about an estimator that another of its releases fitted.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.models.classical import Classical

TOLERANCE = 1e-4


class Probe(BaseModel):
    """Each member's scores for fixed synthetic rows, and the release that gave them."""

    release: str = Field(pattern=r"^[\w.+]{1,40}$")
    scores: list[list[float]]

    @classmethod
    def of(cls, members: Sequence[Classical]) -> "Probe":
        return cls(release=installed_release(), scores=_scores(members).tolist())

    def check(self, members: Sequence[Classical]) -> None:
        if not np.allclose(_scores(members), self.scores, rtol=TOLERANCE, atol=TOLERANCE):
            raise ValueError("the members' scores have changed")


class OtherReleaseError(ClinriskError):
    """The installed scikit-learn can't reproduce a stored model."""


def installed_release() -> str:
    import sklearn

    return str(sklearn.__version__)


def _scores(members: Sequence[Classical]) -> Array:
    # These rows are part of the file format, so they come from the generator that NumPy has frozen.
    # They are continuous because, among real answers, nearest neighbours tie.
    preprocessor, rng = members[0].design, np.random.RandomState(0)
    columns = rng.uniform(-1, 1, (32, preprocessor.width)).astype(np.float32)
    columns[rng.uniform(size=columns.shape) < 0.2] = np.nan
    inputs = preprocessor.filled(columns)
    return np.array([member.score(inputs) for member in members])
