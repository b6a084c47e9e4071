"""Trains an ensemble's members, and calibrates them on the rows that each one never fitted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.base.progress import Progress, Reporter, part_of
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.calibration import Calibration
from clinrisk.models.ensemble import Ensemble, Member, mean_score
from clinrisk.models.features import Features
from clinrisk.models.networks.attentive import AttentiveNetwork
from clinrisk.models.networks.network import Network, seeded_networks
from clinrisk.spec.settings import Settings
from clinrisk.training.calibrate import (
    calibrate,
    held_out_by_member,
    weights_of_items,
    with_margins,
)
from clinrisk.training.device import one_thread_if
from clinrisk.training.forecast import fit_forecast
from clinrisk.training.linear import solve_linear
from clinrisk.training.neural.additive import ROWS_FOR_START, as_network, fit_additive
from clinrisk.training.neural.directions import direction_penalty
from clinrisk.training.neural.loop import train_network
from clinrisk.training.neural.losses import choose_distortion, loss_for
from clinrisk.training.neural.teacher import fit_teacher

# Enough to place the calibration within a few percent; more would be better spent on fitting.
ENOUGH_HELD_OUT_EVENTS = 700
ROWS_FOR_THREADS = 5_000
WIDEST_FOR_ONE_THREAD = 64


def train_ensemble(
    layout: Layout, rows: Rows, settings: Settings, device: str, report: Reporter
) -> Ensemble:
    is_narrow = settings.family != "classical" and settings.width <= WIDEST_FOR_ONE_THREAD
    with one_thread_if(is_narrow and len(rows) < ROWS_FOR_THREADS):
        folds = member_folds(rows, settings)
        fit = fit_forecast if layout.schema.outcome.is_forecast else _fit_members
        ensemble = fit(layout, rows, folds, settings, device, report)
        held_out = held_out_by_member(ensemble, rows, folds)
        if settings.model == "dummy":
            # A constant has no slope to calibrate.
            return with_margins(ensemble, held_out, settings.seed)
        return calibrate(ensemble, held_out, settings.seed, settings.hidden_sections)


def _fit_members(
    layout: Layout, rows: Rows, folds: Array, settings: Settings, device: str, report: Reporter
) -> Ensemble:
    distortion = choose_distortion(settings, rows)
    encoder = Encoder.fitted(layout, rows.answers, settings.bins)
    members: Sequence[Member]
    additive: Sequence[Network] = ()
    if settings.family in ("network", "additive"):
        members, additive = _train_networks(layout, encoder, rows, folds, settings, device, report)
    elif settings.family == "linear":
        features = Features(layout, encoder)
        members = solve_linear(layout, features, _standardized(rows), folds, settings)
    else:
        # Importing all of scikit-learn's estimators would delay every other kind.
        from clinrisk.training.classical import fit_classical

        features = Features(layout, encoder)
        members = fit_classical(features, _standardized(rows), folds, settings, report)
    report(Progress(1.0, "calibrating"))
    uncalibrated = Calibration(
        base=rows.outcome_type.link(rows.mean),
        empty=mean_score(members, distortion, layout.blank())[0],
        weights=weights_of_items(rows),
    )
    return Ensemble(layout, encoder, members, distortion, uncalibrated, additive=additive)


def additive_twin(ensemble: Ensemble, rows: Rows, settings: Settings) -> Ensemble:
    """The additive models that an ensemble started from, calibrated on the same rows and folds."""
    distortion = choose_distortion(Settings(model="additive", loss="cross-entropy"), rows)
    twin = replace(ensemble, members=ensemble.additive, distortion=distortion).centred_on(rows)
    empty = twin.score(twin.layout.blank())[0].tolist()
    twin = replace(twin, calibration=twin.calibration.changed(empty=empty))
    with one_thread_if(len(rows) < ROWS_FOR_THREADS):
        return calibrate(
            twin, held_out_by_member(twin, rows, member_folds(rows, settings)), settings.seed
        )


def member_folds(rows: Rows, settings: Settings) -> Array:
    """Each row's fold. Member k is stopped and calibrated on fold k, and fitted to the rest."""
    return rows.folds(fold_count(rows, settings), settings.seed)


def fold_count(rows: Rows, settings: Settings) -> int:
    return max(settings.members, int(np.clip(rows.effective_size // ENOUGH_HELD_OUT_EVENTS, 5, 50)))


def new_networks(
    layout: Layout, encoder: Encoder, settings: Settings, rows: Rows
) -> dict[int, Network]:
    """Untrained members that give everyone about the mean outcome, by their seeds."""
    members = seeded_networks(layout, encoder, settings)
    start = choose_distortion(settings, rows).apply(rows.outcome_type.link(rows.mean))
    for member in members.values():
        member.start_at(start)
    return members


def _standardized(rows: Rows) -> Rows:
    shift, scale = rows.outcome_type.standardization(rows.outcome)
    return replace(rows, outcome=(rows.outcome - shift) / scale)


def _train_networks(
    layout: Layout,
    encoder: Encoder,
    rows: Rows,
    folds: Array,
    settings: Settings,
    device: str,
    report: Reporter,
) -> tuple[list[Network], list[Network]]:
    """The members, and the additive models that were fitted on the way to them."""
    outcome_type, distortion = rows.outcome_type, choose_distortion(settings, rows)
    members, standardized = new_networks(layout, encoder, settings, rows), _standardized(rows)
    shift, scale = outcome_type.standardization(rows.outcome)
    is_additive, starts = settings.family == "additive", list[Network]()
    for fold, (seed, member) in enumerate(members.items()):
        training, soft_targets, count = rows.take(folds != fold), None, len(members)
        if is_additive or settings.additive_start or settings.distillation:
            sample = standardized.take(folds != fold).sample(ROWS_FOR_START, settings.seed)
            additive = fit_additive(encoder, sample)
            starts.append(as_network(layout, [additive]))
        if is_additive:
            report(Progress((fold + 1) / count))
            continue
        if settings.additive_start and isinstance(member, AttentiveNetwork):
            # The loss's distortion is nearly a straight line, here taken from the intercept up.
            low, high = (distortion.apply((additive.intercept + z) * scale + shift) for z in (0, 2))
            member.start_from(low, [(high - low) / 2 * effect for effect in additive.values])
        if settings.distillation:
            linear = fit_teacher(additive, sample, settings.seed).predict(training.answers)
            soft_targets = outcome_type.inverse_link(linear * scale + shift)
        stage = f"member {fold + 1} of {count}" if count > 1 else ""
        train_network(
            member,
            layout,
            training,
            rows.take(folds == fold),
            settings=settings,
            loss=loss_for(outcome_type, distortion),
            soft_targets=soft_targets,
            seed=seed,
            device=device,
            report=part_of(report, fold / count, (fold + 1) / count, stage),
            penalty=direction_penalty(member, layout, encoder, training.answers, settings, seed),
        )
    return starts if is_additive else list(members.values()), starts
