"""Whether a private site refuses a request, and in what words, never depends on its rows."""

import numpy as np
import pytest

from clinrisk import ClinriskError
from clinrisk.federated.journal import Journal
from clinrisk.federated.private_site import CALIBRATE, FIT, TEST
from clinrisk.federated.state import packed, unpacked
from tests.federated.private_requests import (
    arguments_of,
    ask,
    neighbours,
    rows_of,
    site_of,
    state_of,
)
from tests.planted import ACHE, AGE, LAYOUT, SMOKER

PART_READ = {"train": FIT, "misfit": CALIBRATE, "errors": CALIBRATE, "results": TEST}
NETWORKS = ["attentive", "nonnegative", "mlp", "ridge"]


def edited(state, path, change):
    node = state
    for step in path[:-1]:
        node = node[step]
    node[path[-1]] = change(node[path[-1]]) if callable(change) else change
    return state


def scale(item, field):
    return "encoder", "scales", item, field


def every_weight(value):
    return lambda texts: [packed(np.full(len(unpacked(texts[0])), value))]


def refusal(site, call, state):
    with pytest.raises(ClinriskError) as caught:
        ask(site, call, state)
    return str(caught.value)


@pytest.mark.parametrize("call", PART_READ)
def test_an_encoder_that_lacks_a_level_fails_alike_with_and_without_its_one_patient(call):
    # The last item's missing level is beyond the end of the network's inputs, where torch raises.
    state = edited(state_of(), scale(ACHE, "shares"), [1.0])
    edited(state, ("weights",), lambda texts: [packed(unpacked(texts[0])[8:])])
    without, with_patient = neighbours(PART_READ[call])
    without.rows.answers[:, ACHE] = 0
    with_patient.rows.answers[:, ACHE] = with_patient.rows.answers[:, SMOKER] == 2
    assert refusal(without, call, state) == refusal(with_patient, call, state)
    assert "doesn't fit the schema for 'ache'" in refusal(without, call, state)


MALFORMED = {
    "a share too many": (scale(SMOKER, "shares"), [0.25] * 4, "for 'smoker'"),
    "a negative share": (scale(SMOKER, "shares"), [-1, 1, 1], "for 'smoker'"),
    "one knot": (scale(AGE, "knots"), [50], "for 'age'"),
    "unsorted knots": (scale(AGE, "knots"), lambda knots: knots[::-1], "for 'age'"),
    "no spread": (scale(AGE, "spread"), 0, "for 'age'"),
    "a huge mean": (scale(AGE, "mean"), 1e300, "a number beyond"),
    "an item too few": (("encoder", "scales"), lambda scales: scales[:-1], "has 7 items"),
    "two networks": (("weights",), lambda texts: 2 * texts, "covers one network"),
    "too few weights": (("weights",), [packed(np.ones(3))], "3 weights were sent"),
    "no base64": (("weights",), ["é"], "base64"),
    "infinite weights": (("weights",), every_weight(np.inf), "not all finite"),
    "a forest": (("settings", "model"), "forest", "must be one of"),
    "the sampler": (("settings", "positive_share"), 0.5, "class-ratio sampler"),
    "an item's weight too many": (("calibration", "weights"), [0.1] * 9, "for each item"),
    "too few slopes": (("calibration", "slopes"), [1], "each of its 7 knots"),
    "too few margins": (("calibration", "margins"), [1], "each of its 7 knots"),
    "a negative gamma": (("distortion", "gamma"), -1, "gamma of at least 0"),
    "a negative scale": (("distortion", "scale"), -1, "scale must be above 0"),
    "a reversed span": (("span",), lambda span: span[::-1], "from low to high"),
    "a word for a number": (("folds",), "many", "Correct this in the request"),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_request_is_refused_without_the_rows_and_spends_nothing(fault, tmp_path):
    path, change, message = MALFORMED[fault]
    site, state = site_of(rows_of(), ledger=Journal(tmp_path)), edited(state_of(), path, change)
    entries = set(tmp_path.iterdir())
    del site.rows
    for call in (*PART_READ, "loss"):
        assert message in refusal(site, call, state)
    assert set(tmp_path.iterdir()) == entries


@pytest.mark.parametrize(
    ("call", "change"),
    [
        ("train", {"round": -1}),
        ("train", {"round": 0.5}),
        ("train", {"round": 2}),
        ("train", {"state": state_of() | {"stage": 1}}),
        ("misfit", {"trial": {"base": 0, "empty": 0, "weights": [], "shifts": [0]}}),
        ("results", {"states": []}),
        ("results", {"states": [state_of()] * 2}),
        ("summarize", {"noise": 0}),
    ],
)
def test_arguments_beyond_the_agreed_run_are_refused_without_the_rows(call, change, tmp_path):
    site = site_of(rows_of(), ledger=Journal(tmp_path))
    entries = set(tmp_path.iterdir())
    del site.rows
    with pytest.raises(ClinriskError):
        site.answer(call, arguments_of(call, state_of()) | change)
    assert set(tmp_path.iterdir()) == entries


def test_a_risk_has_no_errors_to_ask_for():
    site = site_of(rows_of(LAYOUT), LAYOUT)
    assert "no prediction interval" in refusal(site, "errors", state_of(LAYOUT))


EXTREME = {
    "huge weights": [(("weights",), every_weight(3e38))],
    "a tiny scale": [(("distortion", "scale"), 1e-300)],
    "a huge slope": [(("calibration", "slopes"), [3e38] * 7)],
    "knots that float32 can't part": [(scale(AGE, "knots"), [0, 1e-60, 2e-60, 3e-60, 119])],
    # Every age up to 100 is clipped to the mean, and any other has an infinite z-score.
    "overflow for one patient": [
        (scale(AGE, "knots"), [100, 101, 102, 103, 120]),
        (scale(AGE, "mean"), 100),
        (scale(AGE, "spread"), 1e-44),
    ],
}


@pytest.mark.parametrize("model", NETWORKS)
@pytest.mark.parametrize("extreme", EXTREME)
def test_a_request_that_overflows_is_answered_whatever_the_rows(extreme, model):
    state = state_of(model=model)
    for path, change in EXTREME[extreme]:
        edited(state, path, change)
    for call, part in PART_READ.items():
        replies = [ask(site, call, state) for site in neighbours(part)]
        assert len(replies[0]) == len(replies[1]) > 0
        if call == "train":
            assert all(np.isfinite(unpacked(text)).all() for (text,) in replies)


@pytest.mark.parametrize("call", PART_READ)
def test_a_part_that_happens_to_be_empty_is_answered_like_any_other(call):
    usual, emptied = site_of(rows_of()), site_of(rows_of())
    emptied.parts[:] = (PART_READ[call] + 1) % 3
    assert len(ask(emptied, call, state_of())) == len(ask(usual, call, state_of()))
