import numpy as np
import torch

from clinrisk.data.encode import Encoder
from clinrisk.models.networks.network import build_network
from clinrisk.spec.settings import Settings
from tests.planted import LAYOUT, WEIGHT, answers_of, planted_table


def test_an_encoder_needs_no_rows():
    encoder = Encoder.fitted(LAYOUT, LAYOUT.blank(0), bins=5)
    assert encoder.scales[WEIGHT].knots == (25, 80, 135, 190, 245, 300)
    network = build_network(LAYOUT, encoder, Settings())
    assert network(torch.tensor(answers_of(planted_table(5, seed=0)))).isfinite().all()


def test_no_knot_is_near_anyones_extreme():
    answers = answers_of(planted_table(300, seed=0))
    answers[0, WEIGHT] = 287.3
    knots = Encoder.fitted(LAYOUT, answers, bins=12).scales[WEIGHT].knots
    assert np.sum(answers[:, WEIGHT] >= knots[-1]) >= 10
    assert np.sum(answers[:, WEIGHT] <= knots[0]) >= 10
