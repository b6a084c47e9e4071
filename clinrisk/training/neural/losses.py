"""Training losses, and the exact distortion that each one leaves in the scores."""

from collections.abc import Callable

import torch
from scipy.special import logit
from torch import Tensor
from torch.nn.functional import softplus

from clinrisk.data.cohort import Rows
from clinrisk.models.calibration import ScoreDistortion
from clinrisk.spec.settings import Settings

Loss = Callable[[Tensor, Tensor], Tensor]


def _focal(scores: Tensor, events: Tensor, others: Tensor, distortion: ScoreDistortion) -> Tensor:
    """Each focal loss, doubled so that alpha 0.5 with gamma 0 is plain cross-entropy."""
    alpha, gamma = distortion.alpha, distortion.gamma
    if_event, if_not = softplus(-scores), softplus(scores)
    # The factor (1 - p) ** gamma is in log space, where its gradient is finite for any gamma.
    events = alpha * events * torch.exp(-gamma * if_not) * if_event
    others = (1 - alpha) * others * torch.exp(-gamma * if_event) * if_not
    return 2 * (events + others)


def focal_loss(scores: Tensor, outcome: Tensor, distortion: ScoreDistortion) -> Tensor:
    """The mean. An outcome between 0 and 1 gives the loss expected at that risk."""
    return _focal(scores, outcome, 1 - outcome, distortion).mean()


def hazard_loss(logits: Tensor, counts: Tensor, distortion: ScoreDistortion) -> Tensor:
    """The mean over rows, of the focal loss summed over each cause and interval at risk."""
    return _focal(logits, counts[:, 0], counts[:, 1], distortion).sum() / len(logits)


def undistorted(scores: Tensor, distortion: ScoreDistortion) -> Tensor:
    """`ScoreDistortion.undo` for log-odds, in torch."""
    if gamma := distortion.gamma:
        scores = scores.clamp(-30, 30)
        first, second = (torch.logaddexp(z, (gamma * softplus(z)).log()) for z in (scores, -scores))
        scores = (gamma - 1) * scores + first - second
    return scores - logit(distortion.alpha) + distortion.shift


def squared_error(scores: Tensor, outcome: Tensor, distortion: ScoreDistortion) -> Tensor:
    return (scores - (outcome - distortion.shift) / distortion.scale).square().mean()


def class_weighting(settings: Settings, rows: Rows) -> ScoreDistortion:
    prevalence = rows.mean
    share, alpha, gamma = settings.positive_share or prevalence, 0.5, 0.0
    if settings.loss == "focal":
        alpha, gamma = settings.alpha, settings.gamma
    elif settings.loss == "weighted":
        weight = settings.positive_weight or (1 - share) / share
        alpha = weight / (1 + weight)
    return ScoreDistortion(alpha=alpha, gamma=gamma, shift=logit(prevalence) - logit(share))


def outcome_scaling(settings: Settings, rows: Rows) -> ScoreDistortion:
    shift, scale = rows.outcome_type.standardization(rows.outcome)
    return ScoreDistortion(shift=shift, scale=scale)
