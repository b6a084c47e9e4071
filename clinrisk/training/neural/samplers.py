"""The order in which an epoch visits the rows."""

import numpy as np
import torch
from torch import Tensor

from clinrisk.base.arrays import Array


def draw_by_weight(weights: Array, count: int, generator: torch.Generator) -> Tensor:
    """Row numbers, by systematic resampling: a row that is due 2.3 visits gets 2 or 3.

    In expectation that is the weighted loss, and no heavy row makes one batch's gradient jump.
    """
    device = generator.device
    order = torch.randperm(len(weights), generator=generator, device=device).cpu().numpy()
    offset = torch.rand(1, generator=generator, device=device).item()
    totals = weights[order].cumsum()
    places = np.searchsorted(totals[:-1], (np.arange(count) + offset) * totals[-1] / count)
    return torch.as_tensor(order[places], device=device)


def epoch_order(
    outcome: Tensor, batch_size: int, positive_share: float | None, generator: torch.Generator
) -> Tensor:
    """Row numbers, to be cut into batches: each row once, or a set share of events a batch."""
    device = outcome.device
    if positive_share is None:
        return torch.randperm(len(outcome), generator=generator, device=device)
    batches = -(-len(outcome) // batch_size)
    # Rounding the running total keeps the share exact overall, whatever the batch size.
    totals = (torch.arange(batches + 1, device=device) * batch_size * positive_share).round()
    is_event = (torch.arange(batch_size, device=device) < totals.diff()[:, None]).flatten()
    order = torch.empty(len(is_event), dtype=torch.long, device=device)
    for slots, rows in ((is_event, outcome == 1), (~is_event, outcome == 0)):
        pool, needed = rows.nonzero().squeeze(1), int(slots.sum())
        passes = [
            pool[torch.randperm(len(pool), generator=generator, device=device)]
            for _ in range(needed // len(pool) + 1)
        ]
        order[slots] = torch.cat(passes)[:needed]
    return order
