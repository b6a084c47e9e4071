"""Fits the calibration on rows that each member never fitted, whole and part blank."""

from dataclasses import replace

import numpy as np

from clinrisk.data.hide import hidden_copy
from clinrisk.models.ensemble import Ensemble, mean_score
from clinrisk.training.loop import Rows

BLANK_COPIES = 4
MOST_COPIED_ROWS = 10_000


def calibrate(uncalibrated: Ensemble, held_out: list[Rows], seed: int) -> Ensemble:
    """Whole rows are calibrated to their outcomes, and blanked copies to the whole rows' risks.

    The right risk for a part-blank form is the mean risk of the whole forms that it could be.
    That target is far less noisy than the outcomes, which say little about a nearly empty form.
    It uses no outcome, so all members can score the copies together, as they will in use.
    """
    layout, members, distortion = uncalibrated.layout, uncalibrated.members, uncalibrated.distortion
    start = uncalibrated.calibration
    spread = None if layout.schema.outcome.kind == "binary" else distortion.scale
    answers = np.concatenate([rows.answers for rows in held_out])
    outcome = np.concatenate([rows.outcome for rows in held_out])
    alone = [member.score(rows.answers) for member, rows in zip(members, held_out, strict=True)]
    whole = distortion.undo(np.concatenate(alone)), start.answered(answers)
    weights = np.ones(len(outcome))
    first = start.fitted(*whole, outcome, weights=weights, spread=spread)

    copied = answers[np.random.default_rng(seed).permutation(len(answers))[:MOST_COPIED_ROWS]]
    target = np.tile(replace(uncalibrated, calibration=first).predict(copied), BLANK_COPIES)
    copies = hidden_copy(layout, np.tile(copied, (BLANK_COPIES, 1)), seed, skew=1.5)
    calibration = start.fitted(
        np.r_[whole[0], mean_score(members, distortion, copies)],
        np.r_[whole[1], start.answered(copies)],
        np.r_[outcome, target],
        weights=np.r_[weights, np.ones(len(target))],
        spread=spread,
    )
    return replace(uncalibrated, calibration=calibration)
