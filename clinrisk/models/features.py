"""Turns an answer matrix into the inputs of a network. Nothing here is learned."""

import numpy as np
import torch
from torch import Tensor, nn

from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout


class Features(nn.Module):
    """Views of `answers` (rows, items), in which NaN is unknown."""

    numbers: Tensor
    discrete: Tensor
    first_category: Tensor
    shares: Tensor
    owners: Tensor
    informative: Tensor
    starts: Tensor
    inverse_widths: Tensor
    limits: Tensor
    means: Tensor
    spreads: Tensor

    def __init__(self, layout: Layout, encoder: Encoder) -> None:
        super().__init__()
        numbers = [encoder.scales[index] for index in layout.numbers]
        discrete = layout.choices + layout.options
        self.bins = max((len(scale.knots) - 1 for scale in numbers), default=1)
        starts, inverse_widths = np.zeros((2, len(numbers), self.bins))
        for row, scale in enumerate(numbers):
            starts[row, : len(scale.knots) - 1] = scale.knots[:-1]
            inverse_widths[row, : len(scale.knots) - 1] = 1 / np.diff(scale.knots)
        # Each choice or option has a category for unknown, then one for each level.
        shares = [(0.0, *encoder.scales[index].shares) for index in discrete]
        self.sizes = [len(levels) for levels in shares]
        self.categories = sum(self.sizes)
        self.columns = self.categories + len(numbers)
        first_category = np.cumsum([0, *self.sizes])[:-1]
        # Unknown's own column is constant once centred, and the first of two levels is redundant.
        informative = [level > (size == 3) for size in self.sizes for level in range(size)]
        for name, values, dtype in [
            ("numbers", layout.numbers, torch.long),
            ("discrete", discrete, torch.long),
            ("first_category", first_category, torch.long),
            ("owners", first_category.repeat(self.sizes), torch.long),
            ("informative", informative + [True] * len(numbers), torch.bool),
            ("shares", [share for levels in shares for share in levels], torch.float32),
            ("starts", starts, torch.float32),
            ("inverse_widths", inverse_widths, torch.float32),
            ("limits", [[s.knots[end] for s in numbers] for end in (0, -1)], torch.float32),
            ("means", [scale.mean for scale in numbers], torch.float32),
            ("spreads", [scale.spread for scale in numbers], torch.float32),
        ]:
            # The model file stores the encoder once, not in each member's weights.
            self.register_buffer(name, torch.tensor(values, dtype=dtype), persistent=False)

    def known(self, answers: Tensor) -> Tensor:
        """1 where a number is known: (rows, numbers)."""
        return (~answers[:, self.numbers].isnan()).float()

    def standardized(self, answers: Tensor) -> Tensor:
        """Z-scores, clipped at the outer knots and 0 where unknown: (rows, numbers)."""
        clipped = answers[:, self.numbers].clamp(self.limits[0], self.limits[1])
        return ((clipped - self.means) / self.spreads).nan_to_num(0.0)

    def ramps(self, answers: Tensor) -> Tensor:
        """The piecewise linear encoding, from 0 to 1 in each bin: (rows, numbers, bins)."""
        share_of_bin = (answers[:, self.numbers, None] - self.starts) * self.inverse_widths
        return share_of_bin.clamp(0, 1).nan_to_num(0.0)

    def knot_shares(self, answers: Tensor) -> Tensor:
        """The linear B-spline (hat function) basis at the knots: (rows, numbers, bins + 1)."""
        known = self.known(answers)[..., None]
        return -torch.cat([known, self.ramps(answers), torch.zeros_like(known)], dim=2).diff(dim=2)

    def category_indices(self, answers: Tensor) -> Tensor:
        """The category of each choice, then of each option: (rows, discrete items)."""
        return (answers[:, self.discrete] + 1).nan_to_num(0.0).long() + self.first_category

    def one_hot(self, answers: Tensor) -> Tensor:
        """Indicators of each level, and of unknown: (rows, categories)."""
        zeros = answers.new_zeros(len(answers), self.categories)
        return zeros.scatter(1, self.category_indices(answers), 1.0)

    def centred(self, answers: Tensor, unknown: float = 0.0) -> Tensor:
        """Mean-centred one-hot levels, then standardized numbers: (rows, columns)."""
        one_hot = self.one_hot(answers)
        values = torch.cat([one_hot - self.shares, self.standardized(answers)], dim=1)
        blank = torch.cat([one_hot[:, self.owners] == 1, answers[:, self.numbers].isnan()], dim=1)
        return values.masked_fill(blank, unknown)
