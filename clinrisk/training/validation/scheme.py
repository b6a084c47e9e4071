"""Which rows are kept back to measure a model, and how the saved model relates to them."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.spec.defaults import LARGE_TABLE
from clinrisk.training.validation.cross_validation import k_fold

SMALL_TABLE = 5_000
FEWEST_TEST_EVENTS = 100
ENOUGH_TEST_EVENTS = 1_000


@dataclass(frozen=True)
class ValidationScheme:
    """Each mask is one test set. With `refit`, the saved model is fitted again on all rows."""

    tests: list[Array]
    refit: bool
    method: str


def validation_scheme(rows: Rows, seed: int) -> ValidationScheme:
    is_small = len(rows) < SMALL_TABLE or rows.effective_size < 5 * FEWEST_TEST_EVENTS
    parts = int(np.clip(rows.effective_size // ENOUGH_TEST_EVENTS, 5, 50))
    # Another seed than the members' folds, so that the two splits are unrelated.
    tests = k_fold(rows, parts, seed + 1)
    if is_small and len(rows) < LARGE_TABLE:
        return ValidationScheme(
            tests,
            refit=True,
            method=f"{parts}-fold cross-validation of the whole pipeline: each row was scored by "
            "a model that was fitted, stopped and calibrated without it. The saved model is the "
            "same pipeline run once more on all rows.",
        )
    refit = parts == 5
    return ValidationScheme(
        tests[:1],
        refit=refit,
        method=f"A random {1 / parts:.0%} of the patients was set aside before fitting, stopping "
        "and calibration. The saved model is "
        + ("the same pipeline run once more on all rows." if refit else "the one evaluated."),
    )
