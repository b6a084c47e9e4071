"""Trains a forecast's members on discrete-time hazards, and calibrates their curves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from clinrisk.base.arrays import Array
from clinrisk.base.progress import Progress, Reporter, part_of
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.calibration import ScoreDistortion
from clinrisk.models.ensemble import mean_score
from clinrisk.models.features import Features
from clinrisk.models.forecast import ForecastEnsemble
from clinrisk.models.hazard_calibration import HazardCalibration
from clinrisk.models.hazards import TimeGrid, expected_counts
from clinrisk.models.networks.attentive import AttentiveNetwork
from clinrisk.models.networks.network import Network, seeded_networks, terms_of_time
from clinrisk.outcomes.censoring import AtHorizon
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.settings import Settings
from clinrisk.training.calibrate import weights_of_items
from clinrisk.training.cox import PartialLikelihood
from clinrisk.training.linear import Problem, solve_linear
from clinrisk.training.neural.additive import ROWS_FOR_START, as_network
from clinrisk.training.neural.directions import direction_penalty
from clinrisk.training.neural.hazard_teacher import (
    CauseTeacher,
    fit_cause_teachers,
    marginal_logits,
)
from clinrisk.training.neural.loop import train_network
from clinrisk.training.neural.losses import choose_distortion, loss_for, undistorted

ROWS_TAUGHT_AT_ONCE = 50_000


def fit_forecast(
    layout: Layout, rows: Rows, folds: Array, settings: Settings, device: str, report: Reporter
) -> ForecastEnsemble:
    """Not yet calibrated. Member k is fitted without fold k."""
    outcome_type, distortion = rows.outcome_type, choose_distortion(settings, rows)
    assert isinstance(outcome_type, TimeToEvent)
    encoder, causes = Encoder.fitted(layout, rows.answers, settings.bins), outcome_type.causes
    grid = TimeGrid.fitted(rows.outcome, outcome_type.horizon)
    marginal = marginal_logits(grid.counts(rows.outcome, causes))
    grid = grid.changed(offsets=distortion.apply(marginal).tolist())
    members: Sequence[Network]
    additive: Sequence[Network] = ()
    if settings.family == "linear":
        problems = _cox_problems(outcome_type.at_horizon(rows.outcome), causes)
        members = solve_linear(layout, Features(layout, encoder), rows, folds, settings, problems)
    else:
        members, additive = _train_networks(
            layout, encoder, grid, rows, folds, settings, device, report
        )
    report(Progress(1.0, "calibrating"))
    calibration = HazardCalibration(
        grid=grid,
        base=grid.observed_logits(rows.outcome, causes).tolist(),
        empty=mean_score(members, distortion, layout.blank(), grid.logits)[0].tolist(),
        weights=weights_of_items(rows),
    )
    return ForecastEnsemble(layout, encoder, members, distortion, calibration, additive=additive)


def _cox_problems(view: AtHorizon, causes: int) -> list[Problem]:
    likelihoods = [PartialLikelihood(view, cause) for cause in range(1, causes + 1)]
    return [Problem(each, each.events.mean()) for each in likelihoods]


def _train_networks(
    layout: Layout,
    encoder: Encoder,
    grid: TimeGrid,
    rows: Rows,
    folds: Array,
    settings: Settings,
    device: str,
    report: Reporter,
) -> tuple[list[Network], list[Network]]:
    """The members, and the additive models that were fitted on the way to them."""
    members, terms = seeded_networks(layout, encoder, settings), terms_of_time(settings)
    distortion = choose_distortion(settings, rows)
    counted = replace(rows, outcome=grid.counts(rows.outcome, len(grid.offsets)))
    logits_of, on_logits = _torch_logits(grid, terms), loss_for(rows.outcome_type, distortion)

    def loss(scores: Tensor, counts: Tensor) -> Tensor:
        return on_logits(logits_of(scores), counts)

    def log_risk(scores: Tensor) -> Tensor:
        return _log_incidence(undistorted(logits_of(scores), distortion))

    is_additive, starts = settings.family == "additive", list[Network]()
    for fold, (seed, member) in enumerate(members.items()):
        training, soft_targets, count = counted.take(folds != fold), None, len(members)
        member.start_at(0.0)
        if is_additive or settings.additive_start or settings.distillation:
            sample = rows.take(folds != fold).sample(ROWS_FOR_START, settings.seed)
            teachers = fit_cause_teachers(
                encoder, grid, sample, terms, settings.seed, boosted=bool(settings.distillation)
            )
            by_term = zip(*(teacher.terms for teacher in teachers), strict=True)
            starts.append(as_network(layout, [each for term in by_term for each in term]))
        if is_additive:
            report(Progress((fold + 1) / count))
            continue
        if settings.additive_start and isinstance(member, AttentiveNetwork):
            _start_from(member, teachers, grid, distortion)
        if settings.distillation:
            soft_targets = _taught_counts(teachers, training.answers)
        stage = f"member {fold + 1} of {count}" if count > 1 else ""
        train_network(
            member,
            layout,
            training,
            counted.take(folds == fold),
            settings=settings,
            loss=loss,
            soft_targets=soft_targets,
            seed=seed,
            device=device,
            report=part_of(report, fold / count, (fold + 1) / count, stage),
            penalty=direction_penalty(
                member, layout, encoder, training.answers, settings, seed, log_risk
            ),
        )
    return starts if is_additive else list(members.values()), starts


def _torch_logits(grid: TimeGrid, terms: int) -> Callable[[Tensor], Tensor]:
    """`TimeGrid.logits`, in torch."""

    @cache
    def constants(device: torch.device) -> list[Tensor]:
        parts = grid.offsets, grid.basis(terms)
        return [torch.tensor(part, dtype=torch.float32, device=device) for part in parts]

    def logits_of(scores: Tensor) -> Tensor:
        offsets, basis = constants(scores.device)
        return offsets + scores.float().reshape(len(scores), terms, len(offsets)).mT @ basis

    return logits_of


def _log_incidence(logits: Tensor) -> Tensor:
    """The log of the event's cumulative incidence at the last interval: (rows,)."""
    passed = logsigmoid(-logits).sum(dim=1)
    return (passed.cumsum(dim=1) - passed + logsigmoid(logits[:, 0])).logsumexp(dim=1)


def _taught_counts(teachers: list[CauseTeacher], answers: Array) -> Array:
    """What the teachers expect without censoring, so that it can't bias a part-blank form."""
    parts = np.array_split(answers, 1 + len(answers) // ROWS_TAUGHT_AT_ONCE)
    logits = (np.stack([teacher.logits(part) for teacher in teachers], axis=1) for part in parts)
    return np.concatenate([expected_counts(each).astype(np.float32) for each in logits])


def _start_from(
    network: AttentiveNetwork,
    teachers: list[CauseTeacher],
    grid: TimeGrid,
    distortion: ScoreDistortion,
) -> None:
    for cause, teacher in enumerate(teachers):
        intercepts = np.array([term.intercept for term in teacher.terms])
        logits = teacher.additive_baseline + intercepts @ teacher.basis
        low, high = distortion.apply(logits), distortion.apply(logits + 2)
        # The loss's distortion is nearly a straight line, here taken from the baseline up.
        slope = np.mean(high - low) / 2
        biases = np.linalg.lstsq(teacher.basis.T, low - grid.offsets[cause], rcond=1e-6)[0]
        for number, term in enumerate(teacher.terms):
            values = [slope * effect for effect in term.values]
            network.start_from(biases[number], values, output=number * len(teachers) + cause)
