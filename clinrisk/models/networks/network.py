"""What the trainer and the predictor ask of any network."""

from pkgutil import resolve_name

import numpy as np
import torch
from torch import nn

from clinrisk.base.arrays import Array
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.features import Features
from clinrisk.models.hazards import TERM_SCALES
from clinrisk.spec.settings import Settings

# Small enough that a chunk's activations stay in the processor's cache.
CELLS_PER_CHUNK = 4_096


class Network(nn.Module):
    """Maps answers (rows, items) to an uncalibrated score (rows,).

    For a forecast there may be several: (rows, outputs), by term of time and then by cause.
    """

    head: nn.Linear

    def constrain(self) -> None:
        """Put the parameters back inside their allowed range, after an update."""

    def seed_dropout(self, seed: int) -> None:
        """Make the dropout masks of a run repeatable, where there are any."""

    def prepare(self, answers: Array) -> Array:
        return answers

    @torch.no_grad()
    def start_at(self, score: float) -> None:
        self.head.bias.fill_(score)

    @torch.inference_mode()
    def score(self, answers: Array) -> Array:
        # Walking the modules takes a quarter as long as scoring one row.
        if self.training:
            self.eval()
        device = self.head.weight.device
        rows = max(1, CELLS_PER_CHUNK // answers.shape[1]) * (1 if device.type == "cpu" else 64)
        scores = np.empty((len(answers), self.head.out_features))
        for start in range(0, len(answers), rows):
            chunk = torch.tensor(answers[start : start + rows], device=device)
            scores[start : start + rows] = self(chunk).reshape(len(chunk), -1).cpu().numpy()
        return scores[:, 0] if self.head.out_features == 1 else scores


def terms_of_time(settings: Settings) -> int:
    return len(TERM_SCALES) if settings.kind.time_varying else 1


def output_count(layout: Layout, settings: Settings) -> int:
    return layout.outcome_type.network_outputs(terms_of_time(settings))


def build_network(layout: Layout, encoder: Encoder, settings: Settings, seed: int = 0) -> Network:
    """The untrained network that the settings describe. The global random state is left alone."""
    build = resolve_name(f"{__package__}.{settings.kind.network}")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build(layout, Features(layout, encoder), settings)
