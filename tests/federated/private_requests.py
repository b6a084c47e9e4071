"""Sound requests for a private site, and sites that differ in one patient."""

import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from clinrisk.data.cohort import read_cohort
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.federated.journal import Journal
from clinrisk.federated.private_site import CALLS, PrivateSite
from clinrisk.federated.state import State, weights_of
from clinrisk.models.calibration import Calibration, ScoreDistortion
from clinrisk.models.networks.network import build_network
from clinrisk.spec.settings import Budget, Settings
from clinrisk.training.trainer import Trainer
from tests.planted import AGE, SCORE_SCHEMA, SMOKER, scored_table

# A score makes every call, since only it has a prediction interval.
SCORE = Layout(SCORE_SCHEMA.changed(outcome=SCORE_SCHEMA.outcome.changed(min=400, max=850)))
BUDGET = Budget(epsilon=1)


def rows_of(layout=SCORE, seed=0, count=600):
    return read_cohort(layout, scored_table(count, seed)).rows


def site_of(rows, layout=SCORE, ledger=None):
    """Its split is always the same, so that a test can vary the noise or the rows alone."""
    ledger = ledger or Journal()
    ledger.once("split", lambda: "0")
    return PrivateSite(layout, rows, BUDGET, ledger, Trainer("cpu"))


def neighbours(part):
    """Two sites. Only the second has a current smoker, who is also its only patient over 90."""
    rows = rows_of()
    rows.answers[:, SMOKER] = rows.answers[:, SMOKER].clip(max=1)
    other = replace(rows, answers=rows.answers.copy())
    other.answers[np.argmax(site_of(rows).parts == part), [SMOKER, AGE]] = 2, 119
    return site_of(rows), site_of(other)


def state_of(layout=SCORE, **choices):
    """By default a round is one step on whole rows, so that it reads every row for fitting."""
    defaults = {"model": "mlp", "width": 8, "epochs": 2, "batch_size": 1_000, "hidden_share": 0}
    settings, encoder = Settings(**defaults | choices), Encoder.fitted(layout, layout.blank(0), 4)
    shift, scale = (0, 1) if layout.outcome_type.has_classes else (600, 50)
    return State(
        settings=settings,
        encoder=encoder,
        distortion=ScoreDistortion(shift=shift, scale=scale),
        calibration=Calibration(base=shift, empty=shift, weights=(1 / 8,) * 8),
        test=0,
        folds=5,
        weights=(weights_of(build_network(layout, encoder, settings)),),
        span=(shift - 2 * scale, shift + 2 * scale),
    ).sent()


def arguments_of(call, state):
    known = {"state": state, "states": [state], "trial": state["calibration"]}
    known |= {"round": 0, "blanks": True}
    return {name: known[name] for name in CALLS[call][0].model_fields}


def ask(site, call, state, seed=0):
    """The reply, with all that the site draws in secret decided by the seed."""
    with patch("secrets.randbits", random.Random(seed).getrandbits):
        return site.answer(call, arguments_of(call, state))
