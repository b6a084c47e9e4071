"""Fits the calibration on rows that each member never fitted, whole and part blank."""

import numpy as np
from scipy.special import expit

from clinrisk.data.hide import hidden_copy
from clinrisk.data.layout import Array, Layout
from clinrisk.models.calibration import Calibration, Distortion
from clinrisk.models.network import Network
from clinrisk.training.loop import Rows

BLANK_COPIES = 6
COPY_WEIGHT = 0.5
OUTCOME_SHARE = 0.2


def calibrate(
    layout: Layout,
    members: list[Network],
    held_out: list[Rows],
    distortion: Distortion,
    uncalibrated: Calibration,
    seed: int,
) -> Calibration:
    """Whole rows are calibrated to their outcomes, and their blanked copies mostly to those risks.

    The right risk for a part-blank form is the mean risk of the whole forms that it could be.
    That target is far less noisy than the outcomes, which say little about a nearly empty form.
    """

    def scored(parts: list[Array]) -> tuple[Array, Array]:
        scores = [member.score(part) for member, part in zip(members, parts, strict=True)]
        return distortion.undo(np.concatenate(scores)), uncalibrated.answered(np.concatenate(parts))

    binary = layout.schema.outcome.kind == "binary"
    outcome = np.concatenate([rows.outcome for rows in held_out])
    spread = None if binary else distortion.scale
    whole = scored([rows.answers for rows in held_out])
    first = uncalibrated.fitted(*whole, outcome, weights=np.ones(len(outcome)), spread=spread)
    predicted = expit(first.apply(*whole)) if binary else first.apply(*whole)
    target = OUTCOME_SHARE * outcome + (1 - OUTCOME_SHARE) * predicted
    copies = [
        scored([hidden_copy(layout, rows.answers, seed + copy, skew=1.5) for rows in held_out])
        for copy in range(BLANK_COPIES)
    ]
    scores, answered = np.concatenate([whole, *copies], axis=1)
    return uncalibrated.fitted(
        scores,
        answered,
        np.r_[outcome, np.tile(target, BLANK_COPIES)],
        weights=np.repeat([1.0, *[COPY_WEIGHT] * BLANK_COPIES], len(outcome)),
        spread=spread,
    )
