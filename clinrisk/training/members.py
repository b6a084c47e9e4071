"""Trains an ensemble's members, and calibrates them on the rows that each one never fitted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from clinrisk.base.arrays import Array
from clinrisk.base.progress import Progress, Reporter, part_of
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.data.split import assign_folds
from clinrisk.models.calibration import Calibration, ScoreTransform, item_weights
from clinrisk.models.ensemble import Ensemble, Member, mean_score
from clinrisk.models.features import Features
from clinrisk.models.networks.attentive import AttentiveNetwork
from clinrisk.models.networks.build import build_network
from clinrisk.models.networks.network import Network
from clinrisk.spec.settings import Settings
from clinrisk.training.calibrate import calibrate, held_out_by_member, with_margins
from clinrisk.training.device import one_thread_if
from clinrisk.training.linear import solve_linear
from clinrisk.training.neural.additive import Additive, fit_additive
from clinrisk.training.neural.loop import train_network
from clinrisk.training.neural.losses import choose_distortion, loss_for
from clinrisk.training.neural.teacher import fit_teacher

# Enough to place the calibration within a few percent; more would be better spent on fitting.
ENOUGH_HELD_OUT_EVENTS = 700
ROWS_FOR_WEIGHTS = 100_000
ROWS_FOR_START = 300_000
ROWS_FOR_THREADS = 5_000
WIDEST_FOR_ONE_THREAD = 64


def suits_one_thread(settings: Settings, rows: int) -> bool:
    narrow = settings.family != "classical" and settings.width <= WIDEST_FOR_ONE_THREAD
    return narrow and rows < ROWS_FOR_THREADS


def train_ensemble(
    layout: Layout, rows: Rows, settings: Settings, device: str, report: Reporter
) -> Ensemble:
    with one_thread_if(suits_one_thread(settings, len(rows))):
        return _train_ensemble(layout, rows, settings, device, report)


def _train_ensemble(
    layout: Layout, rows: Rows, settings: Settings, device: str, report: Reporter
) -> Ensemble:
    binary = layout.is_binary
    folds = member_folds(layout, rows, settings)
    encoder = Encoder.fitted(layout, rows.answers, settings.bins)
    distortion = choose_distortion(settings, rows.outcome, binary=binary)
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
    return finish(ensemble, held_out_by_member(ensemble, rows, folds), settings.seed)


def member_folds(layout: Layout, rows: Rows, settings: Settings) -> Array:
    """Each row's fold. Member k is stopped and calibrated on fold k, and fitted to the rest."""
    count = fold_count(rows.rarer(binary=layout.is_binary), settings)
    return assign_folds(rows.outcome, rows.patients, count, settings.seed)


def fold_count(rarer: float, settings: Settings) -> int:
    return max(settings.members, int(np.clip(rarer // ENOUGH_HELD_OUT_EVENTS, 5, 50)))


def new_networks(
    layout: Layout, encoder: Encoder, settings: Settings, distortion: ScoreTransform, base: float
) -> dict[int, Network]:
    """Untrained members that give everyone about the population's figure, by their seeds."""
    seeds = np.random.SeedSequence(settings.seed).generate_state(settings.members).tolist()
    members = {seed: build_network(layout, encoder, settings, seed) for seed in seeds}
    for member in members.values():
        member.start_at(distortion.apply(base) if layout.is_binary else 0.0)
    return members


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
    distortion = choose_distortion(settings, rows.outcome, binary=binary)
    members = new_networks(layout, encoder, settings, distortion, base)
    for fold, (seed, member) in enumerate(members.items()):
        training = rows.take(folds != fold)
        taught = _prime(member, encoder, training, settings, distortion, binary)
        name = f"member {fold + 1} of {len(members)}" if len(members) > 1 else ""
        train_network(
            member,
            layout,
            training,
            rows.take(folds == fold),
            settings=settings,
            loss=loss_for(distortion, binary=binary),
            taught=taught,
            seed=seed,
            device=device,
            report=part_of(report, fold, len(members), name),
        )
    return list(members.values())


def _prime(
    network: Network,
    encoder: Encoder,
    rows: Rows,
    settings: Settings,
    distortion: ScoreTransform,
    binary: bool,
) -> Array | None:
    """Give the network its start, and return the teacher's prediction for each row."""
    if not (settings.additive_start or settings.distillation):
        return None
    sample = rows.sample(ROWS_FOR_START, settings.seed)
    if not binary:
        sample = replace(sample, outcome=(sample.outcome - distortion.shift) / distortion.scale)
    additive = fit_additive(encoder, sample, binary=binary)
    if isinstance(network, AttentiveNetwork) and settings.additive_start:
        _start_additive(network, additive, distortion, binary)
    if not settings.distillation:
        return None
    taught = fit_teacher(additive, sample, settings.seed, binary=binary).predict(rows.answers)
    return expit(taught) if binary else taught * distortion.scale + distortion.shift


def _start_additive(
    network: AttentiveNetwork, additive: Additive, distortion: ScoreTransform, binary: bool
) -> None:
    intercept, slope = additive.intercept, 1.0
    if binary:
        # The loss's distortion is nearly a straight line, here taken from the average risk up.
        intercept = distortion.apply(additive.intercept)
        slope = (distortion.apply(additive.intercept + 2) - intercept) / 2
    network.start_from(intercept, [slope * own for own in additive.values])
