"""A release writes the current version of each format, and reads every earlier one."""

import io
import json
import re
import zipfile
from collections import Counter

import pytest

import clinrisk
from clinrisk import ClinriskError, Schema
from clinrisk.base import record
from clinrisk.federated.invitations import Invitation, open_run
from clinrisk.federated.journal import Journal
from clinrisk.federated.state import State
from clinrisk.models.bundle import DESCRIPTION, MANIFEST, Bundle
from clinrisk.report.card.description import data
from clinrisk.spec.card import Sample
from tests.fixtures import FIXTURES
from tests.fixtures.write_fixtures import SCHEMA_V2
from tests.test_releases import leaves

MODELS = sorted(FIXTURES.rglob("*.clinrisk"))


def entry(content, name):
    return json.loads(zipfile.ZipFile(io.BytesIO(content)).read(name))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_an_upgraded_model_loses_no_value(path):
    upgraded = Bundle.read(path)
    written = upgraded.to_bytes()
    assert entry(written, MANIFEST)["format_version"] == record.FORMAT_VERSION
    assert Bundle.from_bytes(written, "it") == upgraded
    before, after = (entry(content, DESCRIPTION) for content in (path.read_bytes(), written))
    for part in ("schema", "settings", "fitted"):
        assert leaves(before[part]).items() <= leaves(after[part]).items()
    lost = Counter(leaves(before["card"]).values()) - Counter(leaves(after["card"]).values())
    # What goes is the caveat that an earlier release had copied to other rows, each small count
    # of rows left out, and the wording of a warning that has such a count or a quotation.
    small = {count for count in before["card"].get("rows_left_out", {}).values() if count < 10}
    warnings = [text for key, text in leaves(before["card"]).items() if "/warnings/" in key]
    assert len(warnings) == sum("/warnings/" in key for key in leaves(after["card"]))
    reworded = set(filter(re.compile(r"\b\d (row|cell)|(?i:zqx)|73519|^Skip").search, warnings))
    caveats = {score.caveat for score in upgraded.schema.published_scores.values()}
    assert set(lost) <= {None, *caveats, *small, *reworded}


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("model-v1-private", [("training", "", True)]),
        ("model-v1-recalibrated", [("recalibration", "others", False)]),
        ("model-v2-recalibrated", [("recalibration", "others", False)]),
        ("model-v2-anonymized", [("training", "the planted table", True)]),
        ("model-v2-short", [("minimization", "", False)]),
        (
            "model-v2-validated",
            [
                ("training", "the planted table", True),
                ("validation", "a second planted table", False),
            ],
        ),
    ],
)
def test_an_upgraded_card_names_its_rows(name, samples):
    card = Bundle.read(FIXTURES / f"{name}.clinrisk").card
    expected = [Sample(source=s, population=who, is_unseen=unseen) for s, who, unseen in samples]
    assert [measurement.sample for measurement in card.measurements] == expected


def test_a_recalibration_of_version_1_does_not_pass_for_the_training_sample():
    model = clinrisk.load(FIXTURES / "model-v1-recalibrated.clinrisk")
    _, training, _, recalibration, *_ = data(model)
    assert "0.228" not in set(training["Detail"])
    assert list(recalibration["Detail"]) == ["600", "others", "0.228"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_schema_and_run_open_whole(version):
    assert Schema.load(FIXTURES / f"schema-v{version}.toml") == SCHEMA_V2
    assert Invitation.load(FIXTURES / f"federation-v{version}/invitations/a.json").form == SCHEMA_V2


def test_a_request_has_the_keys_that_a_stored_journal_has_hashed():
    path = FIXTURES / "model-v2-validated.clinrisk"
    model = Bundle.read(path)
    fitted = {name: model.fitted[name] for name in ("encoder", "distortion", "calibration")}
    sent = State(settings=model.settings, **fitted, test=None, folds=5).sent()
    stored = entry(path.read_bytes(), DESCRIPTION)
    for name, dump in {"settings": stored["settings"], **fitted}.items():
        assert json.dumps(sent[name]) == json.dumps(dump)


def test_a_file_of_a_later_release_asks_for_an_upgrade(tmp_path, monkeypatch):
    model = Bundle.read(MODELS[0]).to_bytes()
    open_run(tmp_path, SCHEMA_V2, ["a", "b"], "localhost", 9000)
    monkeypatch.setattr(record, "FORMAT_VERSION", record.FORMAT_VERSION - 1)
    for read in (
        lambda: Bundle.from_bytes(model, "it"),
        lambda: Schema.from_toml(SCHEMA_V2.to_toml().encode()),
        lambda: Invitation.load(tmp_path / "invitations" / "a.json"),
        lambda: Journal(tmp_path).once("run", dict),
    ):
        with pytest.raises(ClinriskError, match="Upgrade"):
            read()
