import numpy as np
import pytest

import clinrisk
from clinrisk.data.hide import hidden_copy
from clinrisk.models.networks.nonnegative import NonNegativeNetwork
from tests.planted import ACHE, BLEED, ITCH, LAYOUT, SCHEMA, answers_of, planted_table


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.slow
def test_the_constraints_hold_after_every_step(preset, monkeypatch):
    held = []
    forward = NonNegativeNetwork.forward

    # Every step is followed by a forward pass: the next batch's, or the held-out check's.
    def checked(network, answers):
        hidden = (network.first, network.second)
        held.append(
            all(layer.weight.min() >= 0 for layer in (*hidden, network.head))
            and all(layer.bias.max() <= 0 for layer in hidden)
        )
        return forward(network, answers)

    monkeypatch.setattr(NonNegativeNetwork, "forward", checked)
    settings = {"preset": preset, "members": 1, "epochs": 5, "learning_rate": 0.05}
    clinrisk.train(planted_table(900, seed=0), schema=SCHEMA, model="nonnegative", **settings)
    assert len(held) > 100
    assert all(held)


@pytest.mark.parametrize("option", [ITCH, BLEED, ACHE])
def test_ticking_an_option_never_lowers_the_risk(option, trained):
    unticked = hidden_copy(LAYOUT, answers_of(planted_table(3_000, seed=1)), seed=0)
    ticked = unticked.copy()
    unticked[:, option], ticked[:, option] = 0, 1
    predict = trained("nonnegative").ensemble.predict
    assert np.all(predict(ticked) >= predict(unticked))
