"""Trains an ensemble's members, and calibrates them on the rows that each one never fitted."""

from functools import partial

import numpy as np
from scipy.special import expit, logit

from clinrisk.data.encode import Encoder
from clinrisk.data.hide import hidden_copy
from clinrisk.data.layout import Array, Layout
from clinrisk.data.split import assign_folds
from clinrisk.models.build import build_network
from clinrisk.models.calibration import Calibration, Distortion, item_weights
from clinrisk.models.ensemble import Ensemble, mean_score
from clinrisk.models.logistic import LinearNetwork
from clinrisk.models.network import Network
from clinrisk.settings import Settings
from clinrisk.training.calibrate import calibrate
from clinrisk.training.linear import solve_linear
from clinrisk.training.loop import Rows, train_network
from clinrisk.training.losses import choose_loss
from clinrisk.training.progress import Progress, Reporter, part_of

# Enough to place the calibration within a few percent; more would be better spent on fitting.
ENOUGH_HELD_OUT_EVENTS = 700
ROWS_FOR_WEIGHTS = 100_000


def train_ensemble(
    layout: Layout, rows: Rows, patients: Array, settings: Settings, device: str, report: Reporter
) -> Ensemble:
    binary = layout.schema.outcome.kind == "binary"
    folds = member_folds(rows, patients, settings, binary=binary)
    encoder = Encoder.fitted(layout, rows.answers, settings.bins)
    loss, distortion = choose_loss(settings, rows.outcome, binary=binary)
    base = float(logit(rows.outcome.mean()) if binary else rows.outcome.mean())
    seeds = np.random.SeedSequence(settings.seed).generate_state(settings.members).tolist()
    members = [build_network(layout, encoder, settings, seed) for seed in seeds]
    held_out = [rows.take(folds == fold) for fold in range(len(members))]

    if settings.model == "logistic":
        linear = [member for member in members if isinstance(member, LinearNetwork)]
        solve_linear(linear, rows, folds, distortion, binary=binary)
    else:
        for fold, (member, seed) in enumerate(zip(members, seeds, strict=True)):
            member.start_at(distortion.apply(base) if binary else 0.0)
            name = f"member {fold + 1} of {len(members)}" if len(members) > 1 else ""
            train_network(
                member,
                layout,
                rows.take(folds != fold),
                _with_blanks(layout, held_out[fold], seed)
                if settings.hidden_share
                else held_out[fold],
                settings=settings,
                loss=loss,
                teacher=partial(_taught, member, distortion, base, binary),
                seed=seed,
                device=device,
                report=part_of(report, fold, len(members), name),
            )
    report(Progress(1.0, "calibrating"))
    sample = rows.take(np.random.default_rng(0).permutation(len(rows))[:ROWS_FOR_WEIGHTS])
    uncalibrated = Calibration(
        base=base,
        empty=mean_score(members, distortion, layout.blank())[0],
        weights=item_weights(sample.answers, sample.outcome),
    )
    ensemble = Ensemble(layout, encoder, members, distortion, uncalibrated)
    return calibrate(ensemble, held_out, settings.seed)


def member_folds(rows: Rows, patients: Array, settings: Settings, *, binary: bool) -> Array:
    """Each row's fold. Member k is stopped and calibrated on fold k, and fitted to the rest."""
    rarer = min(rows.outcome.sum(), (1 - rows.outcome).sum()) if binary else len(rows) / 5
    count = max(settings.members, int(np.clip(rarer // ENOUGH_HELD_OUT_EVENTS, 5, 50)))
    return assign_folds(rows.outcome, patients, count, settings.seed)


def _with_blanks(layout: Layout, rows: Rows, seed: int) -> Rows:
    """The rows as they are, followed by a part-blank copy of them."""
    blanked = hidden_copy(layout, rows.answers, seed)
    return Rows(np.concatenate([rows.answers, blanked]), np.tile(rows.outcome, 2))


def _taught(
    member: Network, distortion: Distortion, base: float, binary: bool, answers: Array
) -> Array:
    """A member's predictions in mid-training, with the drift of their mean taken out."""
    scores = distortion.undo(member.score(answers))
    if not binary:
        return scores - scores.mean() + base
    risks = expit(scores)
    return (risks * expit(base) / risks.mean()).clip(max=1)
