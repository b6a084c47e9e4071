"""The one training loop."""

import copy
import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from clinrisk.data.cohort import Rows
from clinrisk.data.hide import hide_some_rows
from clinrisk.data.layout import Array, Layout
from clinrisk.errors import ClinriskError
from clinrisk.models.network import Network
from clinrisk.settings import Settings
from clinrisk.training.losses import Loss
from clinrisk.training.progress import Progress, Reporter
from clinrisk.training.samplers import epoch_order

ROWS_HIDDEN_AT_ONCE = 16_384
WARM_UP_SHARE = 0.05
FEWEST_CHECKS = 8
PATIENCE_SHARE = 0.3


def train_network(
    network: Network,
    layout: Layout,
    training: Rows,
    held_out: Rows,
    *,
    settings: Settings,
    loss: Loss,
    teacher: Callable[[Array], Array],
    seed: int,
    device: str,
    report: Reporter,
) -> None:
    """Train in place, and leave the network on the CPU as it was at its best held-out loss.

    `teacher` gives the network's current predictions on the outcome's scale, for distillation.
    """
    network.to(device)
    network.seed_dropout(seed)
    generator = torch.Generator(device).manual_seed(seed)
    optimizer = _optimizer(network, settings)
    steps_per_epoch = math.ceil(len(training) / settings.batch_size)
    steps = settings.epochs * steps_per_epoch
    check_every = max(1, min(steps_per_epoch, steps // FEWEST_CHECKS))
    held_out_outcome = torch.tensor(held_out.outcome)
    best_loss, best_step, best_state = math.inf, 0, None
    recent: list[Tensor] = []

    batches = _batches(layout, training, settings, teacher, generator)
    for step, (answers, outcome) in enumerate(batches, start=1):
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * _rate_factor(step, steps, settings)
        network.train()
        batch_loss = loss(network(answers), outcome)
        optimizer.zero_grad()
        batch_loss.backward()
        optimizer.step()
        network.constrain()
        recent.append(batch_loss.detach())

        if step % check_every and step < steps:
            if step % 50 == 0:
                report(Progress(step / steps, epoch=step / steps_per_epoch))
            continue
        held_out_loss = float(loss(torch.tensor(network.score(held_out.answers)), held_out_outcome))
        training_loss = float(torch.stack(recent).mean())
        recent.clear()
        if not math.isfinite(held_out_loss + training_loss):
            break
        report(Progress(step / steps, "", step / steps_per_epoch, training_loss, held_out_loss))
        if held_out_loss < best_loss:
            best_loss, best_step = held_out_loss, step
            best_state = copy.deepcopy(network.state_dict())
        elif step - best_step > PATIENCE_SHARE * steps:
            break

    if best_state is None:
        raise ClinriskError("Training diverged: the loss is not finite. Lower the learning rate.")
    network.load_state_dict(best_state)
    network.cpu()


def _batches(
    layout: Layout,
    rows: Rows,
    settings: Settings,
    teacher: Callable[[Array], Array],
    generator: torch.Generator,
) -> Iterator[tuple[Tensor, Tensor]]:
    answers = torch.as_tensor(rows.answers, device=generator.device)
    outcome = torch.as_tensor(rows.outcome, dtype=torch.float32, device=generator.device)
    size = settings.batch_size
    for epoch in range(settings.epochs):
        order = epoch_order(outcome, size, settings.positive_share, generator)
        for chunk in order.split(size * max(1, ROWS_HIDDEN_AT_ONCE // size)):
            shown = hide_some_rows(
                layout, answers[chunk], settings.hidden_share, settings.hidden_skew, generator
            )
            targets = outcome[chunk]
            if settings.distillation and epoch:
                # The whole row's prediction has the outcome's mean, and a fraction of its noise.
                taught = (
                    torch.tensor(teacher(rows.answers[chunk.cpu().numpy()]))
                    .float()
                    .to(targets.device)
                )
                blank = shown.isnan().float().mean(dim=1)
                targets = targets.lerp(taught, (2 * blank).clamp(max=settings.distillation))
            yield from zip(shown.split(size), targets.split(size), strict=True)


def _rate_factor(step: int, steps: int, settings: Settings) -> float:
    if settings.preset == "paper":
        return 1.0
    return min(step / (WARM_UP_SHARE * steps), 1.0) * (1 - (step - 1) / steps)


def _optimizer(network: Network, settings: Settings) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in network.parameters() if parameter.numel()]
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimizer == "rmsprop":
        return torch.optim.RMSprop(parameters, rate, weight_decay=decay, momentum=0.9)
    adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return adam(parameters, rate, weight_decay=decay, fused=True)
