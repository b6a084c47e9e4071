"""Trains an ensemble's members, and calibrates them on the rows that each one never fitted."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit, logit

from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.hide import hidden_copy
from clinrisk.data.layout import Array, Layout
from clinrisk.data.split import assign_folds
from clinrisk.models.attentive import AttentiveNetwork
from clinrisk.models.build import build_network
from clinrisk.models.calibration import Calibration, Distortion, item_weights
from clinrisk.models.ensemble import Ensemble, Member, mean_score
from clinrisk.models.features import Features
from clinrisk.models.network import Network
from clinrisk.settings import Settings
from clinrisk.training.additive import fit_additive
from clinrisk.training.calibrate import calibrate, member_views, with_margins
from clinrisk.training.linear import solve_linear
from clinrisk.training.loop import train_network
from clinrisk.training.losses import choose_loss
from clinrisk.training.progress import Progress, Reporter, part_of

# Enough to place the calibration within a few percent; more would be better spent on fitting.
ENOUGH_HELD_OUT_EVENTS = 700
ROWS_FOR_WEIGHTS = 100_000
ROWS_FOR_START = 300_000


def train_ensemble(
    layout: Layout, rows: Rows, settings: Settings, device: str, report: Reporter
) -> Ensemble:
    binary = layout.is_binary
    folds = member_folds(layout, rows, settings)
    encoder = Encoder.fitted(layout, rows.answers, settings.bins)
    _, distortion = choose_loss(settings, rows.outcome, binary=binary)
    base = float(logit(rows.outcome.mean()) if binary else rows.outcome.mean())
    target = (rows.outcome - distortion.shift) / distortion.scale

    members: Sequence[Member]
    if settings.family == "network":
        members = _networks(layout, encoder, rows, folds, settings, base, device, report)
    elif settings.family == "linear":
        features = Features(layout, encoder)
        members = solve_linear(features, rows.answers, target, folds, settings, binary=binary)
    else:
        from clinrisk.training.classical import fit_classical

        members = fit_classical(
            Features(layout, encoder), rows.answers, target, folds, settings, report, binary=binary
        )
    report(Progress(1.0, "calibrating"))
    sample = rows.sample(ROWS_FOR_WEIGHTS, 0)
    uncalibrated = Calibration(
        base=base,
        empty=mean_score(members, distortion, layout.blank())[0],
        weights=item_weights(sample.answers, sample.outcome),
    )
    ensemble = Ensemble(layout, encoder, members, distortion, uncalibrated)
    finish = with_margins if settings.model == "dummy" else calibrate
    return finish(ensemble, member_views(ensemble, rows, folds), settings.seed)


def member_folds(layout: Layout, rows: Rows, settings: Settings) -> Array:
    """Each row's fold. Member k is stopped and calibrated on fold k, and fitted to the rest."""
    rarer = rows.rarer(binary=layout.is_binary)
    count = max(settings.members, int(np.clip(rarer // ENOUGH_HELD_OUT_EVENTS, 5, 50)))
    return assign_folds(rows.outcome, rows.patients, count, settings.seed)


def _networks(
    layout: Layout,
    encoder: Encoder,
    rows: Rows,
    folds: Array,
    settings: Settings,
    base: float,
    device: str,
    report: Reporter,
) -> list[Network]:
    binary = layout.is_binary
    loss, distortion = choose_loss(settings, rows.outcome, binary=binary)
    seeds = np.random.SeedSequence(settings.seed).generate_state(settings.members).tolist()
    members = [build_network(layout, encoder, settings, seed) for seed in seeds]
    for fold, (member, seed) in enumerate(zip(members, seeds, strict=True)):
        training = rows.take(folds != fold)
        member.start_at(distortion.apply(base) if binary else 0.0)
        if isinstance(member, AttentiveNetwork) and settings.additive_start:
            _start_additive(
                member, encoder, training.sample(ROWS_FOR_START, seed), distortion, binary
            )
        name = f"member {fold + 1} of {len(members)}" if len(members) > 1 else ""
        held_out = rows.take(folds == fold)
        train_network(
            member,
            layout,
            training,
            _with_blanks(layout, held_out, seed) if settings.hidden_share else held_out,
            settings=settings,
            loss=loss,
            teacher=partial(_taught, member, distortion, base, binary),
            seed=seed,
            device=device,
            report=part_of(report, fold, len(members), name),
        )
    return members


def _start_additive(
    network: AttentiveNetwork, encoder: Encoder, rows: Rows, distortion: Distortion, binary: bool
) -> None:
    target = rows.outcome if binary else (rows.outcome - distortion.shift) / distortion.scale
    additive = fit_additive(encoder, rows.answers, target, binary=binary)
    intercept, slope = additive.intercept, 1.0
    if binary:
        # The loss's distortion is nearly a straight line, here taken from the average risk up.
        intercept = distortion.apply(additive.intercept)
        slope = (distortion.apply(additive.intercept + 2) - intercept) / 2
    network.start_from(intercept, [slope * own for own in additive.values])


def _with_blanks(layout: Layout, rows: Rows, seed: int) -> Rows:
    """The rows as they are, followed by a part-blank copy of them."""
    answers = np.concatenate([rows.answers, hidden_copy(layout, rows.answers, seed)])
    return Rows(answers, np.tile(rows.outcome, 2), np.tile(rows.patients, 2))


def _taught(
    member: Network, distortion: Distortion, base: float, binary: bool, answers: Array
) -> Array:
    """A member's predictions in mid-training, with the drift of their mean taken out."""
    scores = distortion.undo(member.score(answers))
    if not binary:
        return scores - scores.mean() + base
    risks = expit(scores)
    return (risks * expit(base) / risks.mean()).clip(max=1)
