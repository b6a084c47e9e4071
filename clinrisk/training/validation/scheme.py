"""Which rows are kept back to measure a model, and how the saved model relates to them."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.split import assign_folds
from clinrisk.training.recipe import LARGE_TABLE

SMALL_TABLE = 5_000
FEWEST_TEST_EVENTS = 100
ENOUGH_TEST_EVENTS = 1_000


@dataclass(frozen=True)
class ValidationScheme:
    """Each mask is one test set. With `refit`, the saved model is fitted again on all rows."""

    tests: list[Array]
    refit: bool
    method: str

    def runs(self) -> dict[str, Array | None]:
        """The rows that each run leaves out, by its name. The last run gives the saved model."""
        if not self.refit:
            return {"training": self.tests[0]}
        count = len(self.tests)
        tests = {f"validation {run} of {count}": test for run, test in enumerate(self.tests, 1)}
        return tests | {"final model": None}


def validation_scheme(rows: Rows, seed: int, *, binary: bool) -> ValidationScheme:
    outcome, rarer = rows.outcome, rows.rarer(binary=binary)
    cross_validate = len(outcome) < SMALL_TABLE or rarer < 5 * FEWEST_TEST_EVENTS
    parts = int(np.clip(rarer // ENOUGH_TEST_EVENTS, 5, 50))
    # Another seed than the members' folds, so that the two splits are unrelated.
    folds = assign_folds(outcome, rows.patients, parts, seed + 1)
    if cross_validate and len(outcome) < LARGE_TABLE:
        return ValidationScheme(
            [folds == fold for fold in range(parts)],
            refit=True,
            method=f"{parts}-fold cross-validation of the whole pipeline: each row was scored by "
            "a model that was fitted, stopped and calibrated without it. The saved model is the "
            "same pipeline run once more on all rows.",
        )
    refit = parts == 5
    return ValidationScheme(
        [folds == 0],
        refit=refit,
        method=f"A random {1 / parts:.0%} of the patients was set aside before fitting, stopping "
        "and calibration. The saved model is "
        + ("the same pipeline run once more on all rows." if refit else "the one evaluated."),
    )
