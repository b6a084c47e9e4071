"""What a release stored stays as it was, and gives the numbers that it gave then."""

import hashlib
import json

import pandas as pd
import pytest

import clinrisk
from clinrisk.assessment.sentences import NO_ADVICE
from clinrisk.base.errors import ignore
from clinrisk.models.bundle import Bundle
from tests.fixtures import FIXTURES
from tests.fixtures.pin_release import numbers

RELEASES = {path.stem: json.loads(path.read_text()) for path in FIXTURES.glob("release-*.json")}
# The pinned numbers that were corrected on purpose, as {"/explain/baseline": "why it changed"}.
# Each also needs a line in CHANGELOG.md. No entry can excuse a change under "/predict".
DELIBERATE_CHANGES = {}


def leaves(node, path=""):
    if not isinstance(node, dict | list):
        return {path: node}
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return {k: v for key, child in children for k, v in leaves(child, f"{path}/{key}").items()}


@pytest.mark.parametrize("release", RELEASES)
def test_released_fixtures_are_never_rewritten(release):
    for name, checksum in RELEASES[release]["fixtures"].items():
        assert hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest() == checksum, name


def model_file(name):
    """0255a02 pinned the shipped models by name. The copies of bcad709 have the same weights."""
    return FIXTURES / (name if name.endswith(".clinrisk") else f"release-bcad709/{name}.clinrisk")


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in RELEASES for name in RELEASES[release]["models"]],
)
def test_a_released_model_gives_the_same_numbers(release, name):
    pinned = RELEASES[release]["models"][name]
    expected = leaves(pinned["numbers"])
    found = leaves(numbers(clinrisk.load(model_file(name)), pd.DataFrame(**pinned["table"])))
    for key, value in expected.items():
        if key.startswith("/predict") or not key.startswith(tuple(DELIBERATE_CHANGES)):
            # The tolerance is for float32 sums on another processor.
            assert found[key] == (value and pytest.approx(value, rel=1e-4, abs=1e-5)), key


@pytest.mark.parametrize("name", RELEASES["release-bcad709"]["models"])
def test_a_released_model_keeps_its_fingerprint_when_it_is_saved_again(name, tmp_path):
    clinrisk.load(model_file(name)).save(tmp_path / "again")
    fingerprints = {
        Bundle.read(path).fingerprint for path in (model_file(name), tmp_path / "again")
    }
    assert fingerprints == {RELEASES["release-bcad709"]["models"][name]["fingerprint"]}


def test_a_recalibrated_model_of_format_2_opens_whole():
    recorded = json.loads((FIXTURES / "model-v2-risks.json").read_text())
    model = clinrisk.load(FIXTURES / "model-v2-recalibrated.clinrisk")
    risks = model.predict(pd.DataFrame(recorded["rows"]))["risk"]
    assert risks.tolist() == pytest.approx(recorded["risks"], abs=1e-5)
    assert (model.card.rows, model.card.recalibration.rows) == (900, 600)


def test_a_stored_forecast_gives_its_risks_its_advice_and_its_exclusions():
    recorded = json.loads((FIXTURES / "model-v2-forecast-risks.json").read_text())
    model, rows = (
        clinrisk.load(FIXTURES / "model-v2-forecast.clinrisk"),
        pd.DataFrame(recorded["rows"]),
    )
    for name, horizon in {"own": None, "earlier": 2}.items():
        found = json.loads(
            model.predict(rows, horizon=horizon, notify=ignore).to_json(orient="records")
        )
        for now, then in zip(found, recorded[name], strict=True):
            # Since that release, advice waits until it is settled, and there are more flags.
            assert now.pop("flags").startswith(then.pop("flags").removesuffix("."))
            if now.get("action") == NO_ADVICE and not now["settled"]:
                now["action"] = model.schema.outcome.action.below
            assert {key: now[key] for key in then} == pytest.approx(then, abs=1e-5)
