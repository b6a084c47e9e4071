"""Training losses, and the exact distortion that each one leaves in the scores."""

from collections.abc import Callable
from functools import partial

import torch
from scipy.special import logit
from torch import Tensor
from torch.nn.functional import softplus

from clinrisk.base.arrays import Array
from clinrisk.models.calibration import ScoreTransform
from clinrisk.spec.settings import Settings

Loss = Callable[[Tensor, Tensor], Tensor]


def focal_loss(scores: Tensor, outcome: Tensor, *, alpha: float, gamma: float) -> Tensor:
    """Mean focal loss, doubled so that alpha 0.5 with gamma 0 is plain cross-entropy.

    An outcome between 0 and 1 gives the loss expected at that risk.
    """
    if_event, if_not = softplus(-scores), softplus(scores)
    # The factor (1 - p) ** gamma is in log space, where its gradient is finite for any gamma.
    events = alpha * outcome * torch.exp(-gamma * if_not) * if_event
    others = (1 - alpha) * (1 - outcome) * torch.exp(-gamma * if_event) * if_not
    return 2 * (events + others).mean()


def squared_error(scores: Tensor, outcome: Tensor, *, mean: float, spread: float) -> Tensor:
    return (scores - (outcome - mean) / spread).square().mean()


def choose_distortion(settings: Settings, outcome: Array, *, binary: bool) -> ScoreTransform:
    mean = float(outcome.mean())
    if not binary:
        return ScoreTransform(shift=mean, scale=float(outcome.std()))
    share = settings.positive_share or mean
    alpha, gamma = 0.5, 0.0
    if settings.loss == "focal":
        alpha, gamma = settings.alpha, settings.gamma
    elif settings.loss == "weighted":
        weight = settings.positive_weight or (1 - share) / share
        alpha = weight / (1 + weight)
    return ScoreTransform(alpha=alpha, gamma=gamma, shift=logit(mean) - logit(share))


def loss_for(distortion: ScoreTransform, *, binary: bool) -> Loss:
    if binary:
        return partial(focal_loss, alpha=distortion.alpha, gamma=distortion.gamma)
    return partial(squared_error, mean=distortion.shift, spread=distortion.scale)
