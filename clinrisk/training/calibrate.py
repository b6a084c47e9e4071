"""Fits the calibration on rows that each member never fitted, whole and part blank."""

from dataclasses import dataclass, replace

import numpy as np

from clinrisk.data.cohort import Rows
from clinrisk.data.hide import hidden_copy
from clinrisk.data.layout import Array
from clinrisk.models.calibration import COVERAGE, KNOTS
from clinrisk.models.ensemble import Ensemble

BLANK_COPIES = 4
MOST_COPIED_ROWS = 10_000
INTERVAL_BLANK_RATES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class View:
    """A model, and rows that it was not fitted to."""

    ensemble: Ensemble
    rows: Rows


def member_views(ensemble: Ensemble, rows: Rows, folds: Array) -> list[View]:
    """Each member on the fold that it left out."""
    return [
        View(replace(ensemble, members=[member]), rows.take(folds == fold))
        for fold, member in enumerate(ensemble.members)
    ]


def calibrate(uncalibrated: Ensemble, views: list[View], seed: int) -> Ensemble:
    """Whole rows are calibrated to their outcomes, and blanked copies to the whole rows' risks.

    The right risk for a part-blank form is the mean risk of the whole forms that it could be.
    That target is far less noisy than the outcomes, which say little about a nearly empty form.
    It uses no outcome, so all members can score the copies together, as they will in use.
    """
    layout, start = uncalibrated.layout, uncalibrated.calibration
    spread = None if layout.is_binary else uncalibrated.distortion.scale
    answers = np.concatenate([view.rows.answers for view in views])
    outcome = np.concatenate([view.rows.outcome for view in views])
    alone = np.concatenate([view.ensemble.score(view.rows.answers) for view in views])
    whole, weights = (alone, start.answered(answers)), np.ones(len(outcome))
    first = start.fitted(*whole, outcome, weights=weights, spread=spread)

    copied = answers[np.random.default_rng(seed).permutation(len(answers))[:MOST_COPIED_ROWS]]
    target = np.tile(replace(uncalibrated, calibration=first).predict(copied), BLANK_COPIES)
    copies = hidden_copy(layout, np.tile(copied, (BLANK_COPIES, 1)), seed, skew=1.5)
    calibration = start.fitted(
        np.r_[whole[0], uncalibrated.score(copies)],
        np.r_[whole[1], start.answered(copies)],
        np.r_[outcome, target],
        weights=np.r_[weights, np.ones(len(target))],
        spread=spread,
    )
    return with_margins(replace(uncalibrated, calibration=calibration), views, seed)


def with_margins(ensemble: Ensemble, views: list[View], seed: int) -> Ensemble:
    """Add a score's conformal margins: at each knot, from the forms answered about that much."""
    if ensemble.layout.is_binary:
        return ensemble
    calibration, errors, shares = ensemble.calibration, [], []
    for view in views:
        rows = view.rows.sample(MOST_COPIED_ROWS // len(views), seed)
        member = replace(view.ensemble, calibration=calibration)
        for offset, rate in enumerate(INTERVAL_BLANK_RATES):
            forms = hidden_copy(ensemble.layout, rows.answers, seed + offset, rate)
            errors.append(np.abs(member.predict(forms) - rows.outcome))
            shares.append(calibration.answered(forms))
    error, share = np.concatenate(errors), np.concatenate(shares)
    patients = len(error) // len(INTERVAL_BLANK_RATES)
    level = min(1.0, COVERAGE * (patients + 1) / patients)
    margins = []
    for knot in KNOTS:
        distance = np.abs(share - knot)
        nearest = distance <= np.partition(distance, patients - 1)[patients - 1] + 1e-9
        margins.append(float(np.quantile(error[nearest], level, method="higher")))
    return replace(ensemble, calibration=calibration.changed(margins=margins))
