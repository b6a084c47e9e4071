"""What a release stored stays as it was, and gives the numbers that it gave then."""

import hashlib
import json

import pandas as pd
import pytest

import clinrisk
from clinrisk.federated.invitations import Invitation
from tests.fixtures import FIXTURES
from tests.fixtures.pin_release import numbers
from tests.fixtures.write_fixtures import SCHEMA_V2

RELEASES = {path.stem: json.loads(path.read_text()) for path in FIXTURES.glob("release-*.json")}


def leaves(node, path=""):
    if not isinstance(node, dict | list):
        return {path: node}
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return {k: v for key, child in children for k, v in leaves(child, f"{path}/{key}").items()}


@pytest.mark.parametrize("release", RELEASES)
def test_released_fixtures_are_never_rewritten(release):
    for name, checksum in RELEASES[release]["fixtures"].items():
        assert hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest() == checksum, name


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in RELEASES for name in RELEASES[release]["models"]],
)
def test_a_released_model_gives_the_same_numbers(release, name):
    pinned = RELEASES[release]["models"][name]
    model = clinrisk.load(FIXTURES / name if name.endswith(".clinrisk") else name)
    expected, found = (
        leaves(pinned["numbers"]),
        leaves(numbers(model, pd.DataFrame(**pinned["table"]))),
    )
    # A later release may add keys. The tolerance is for float32 sums on another processor.
    for key, value in expected.items():
        assert found[key] == (value and pytest.approx(value, rel=1e-4, abs=1e-5)), key


def test_the_files_of_format_2_open_whole():
    recorded = json.loads((FIXTURES / "model-v2-risks.json").read_text())
    model = clinrisk.load(FIXTURES / "model-v2-recalibrated.clinrisk")
    risks = model.predict(pd.DataFrame(recorded["rows"]))["risk"]
    assert risks.tolist() == pytest.approx(recorded["risks"], abs=1e-5)
    assert (model.card.rows, model.card.recalibration.rows) == (900, 600)
    assert clinrisk.Schema.load(FIXTURES / "schema-v2.toml") == SCHEMA_V2
    assert Invitation.load(FIXTURES / "federation-v2/invitations/a.json").form == SCHEMA_V2


def test_a_stored_forecast_gives_its_risks_its_advice_and_its_exclusions():
    recorded = json.loads((FIXTURES / "model-v2-forecast-risks.json").read_text())
    model, rows = (
        clinrisk.load(FIXTURES / "model-v2-forecast.clinrisk"),
        pd.DataFrame(recorded["rows"]),
    )
    for name, horizon in {"own": None, "earlier": 2}.items():
        found = json.loads(model.predict(rows, horizon=horizon).to_json(orient="records"))
        assert found == [pytest.approx(record, abs=1e-5) for record in recorded[name]]
