"""Fitted members with their shared encoder and calibration: answers in, predictions out."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Array, Layout
from clinrisk.models.attentive import AttentiveNetwork
from clinrisk.models.calibration import Calibration, Distortion
from clinrisk.models.network import Network


def mean_score(members: list[Network], distortion: Distortion, answers: Array) -> Array:
    return np.mean([distortion.undo(member.score(answers)) for member in members], axis=0)


@dataclass(frozen=True)
class Ensemble:
    layout: Layout
    encoder: Encoder
    members: list[Network]
    distortion: Distortion
    calibration: Calibration

    def linear(self, answers: Array) -> Array:
        """Calibrated log-odds, or the predicted score."""
        scores = mean_score(self.members, self.distortion, answers)
        return self.calibration.apply(scores, self.calibration.answered(answers))

    def predict(self, answers: Array) -> Array:
        """The risk in a population like the training sample, or the predicted score."""
        linear = self.linear(answers)
        return expit(linear) if self.layout.schema.outcome.kind == "binary" else linear

    @property
    def has_attention(self) -> bool:
        return isinstance(self.members[0], AttentiveNetwork)

    def attention(self, answers: Array) -> Array:
        """Attention weights: (members, rows, layers, heads, query, key)."""
        rows = torch.tensor(answers)
        return np.stack(
            [m.attention(rows).numpy() for m in self.members if isinstance(m, AttentiveNetwork)]
        )

    def attention_sum(self, answers: Array) -> Array:
        """Attention summed over any number of rows, in bounded memory."""
        step = max(1, 500_000 // len(self.layout.schema.questions) ** 2)
        total = np.zeros(self.attention(self.layout.blank())[:, 0].shape)
        for start in range(0, len(answers), step):
            total += self.attention(answers[start : start + step]).sum(axis=1)
        return total
