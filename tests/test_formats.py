"""The version rule: an older release opens a file in full, or asks for an upgrade."""

import io
import json
import zipfile
from collections import defaultdict
from dataclasses import replace
from typing import Annotated, Literal, get_args, get_origin

import pytest

from clinrisk import ClinriskError
from clinrisk.base import record
from clinrisk.base.record import Added, Record, additions, format_version
from clinrisk.federated.invitations import FederatedRun, Invitation, open_run
from clinrisk.federated.journal import Journal
from clinrisk.models import bundle
from clinrisk.models.bundle import Bundle, fitted_types
from clinrisk.models.calibration import Calibration
from clinrisk.spec.card import Card
from clinrisk.spec.kinds import KINDS
from clinrisk.spec.schema import Outcome, Schema
from clinrisk.spec.settings import Settings
from tests.fixtures import FIXTURES

MODEL = FIXTURES / "model-v1-logistic.clinrisk"
DESCRIBED = {"schema": Schema, "settings": Settings, "card": Card}

# These two lists are closed: an addition takes an `Added` marker, never an entry here.
FIELDS_IN_NO_FIXTURE = {
    "Example": "name answers",
    "Filter": "column keep skip",
}
VERSION_1_VALUES = {
    "Checkboxes.kind": "checkboxes",
    "Choice.kind": "choice",
    "Derived.formula": "bmi",
    "Number.kind": "number",
    "Outcome.kind": "binary numeric",
    "PrivacyRecord.kind": "anonymize audit dp federate minimize noise",
    "Settings.model": (
        "adaboost attentive dummy elastic-net forest kernel-ridge knn lasso linear logistic mlp "
        "naive-bayes nonnegative ridge svm tree"
    ),
    "Settings.preset": "default paper",
    "Settings.imputer": "iterative knn mean",
    "Settings.loss": "cross-entropy focal weighted",
    "Settings.optimizer": "adam adamw rmsprop",
}


def types_in(annotation):
    yield annotation
    if get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from types_in(argument)


def stored_records():
    found, waiting = (
        set(),
        [*DESCRIBED.values(), *fitted_types().values(), Invitation, FederatedRun],
    )
    while waiting:
        found.add(cls := waiting.pop())
        inner = [t for field in cls.model_fields.values() for t in types_in(field.annotation)]
        waiting += [t for t in inner if isinstance(t, type) and issubclass(t, Record)]
    return sorted((cls for cls in found if cls.added_in == 1), key=lambda cls: cls.__name__)


def entry(content, name):
    return json.loads(zipfile.ZipFile(io.BytesIO(content)).read(name))


@pytest.fixture(scope="module")
def released_fields():
    """By record class, the keys that the version-1 fixtures hold."""
    keys = defaultdict(set)

    def collect(value):
        if isinstance(value, Record):
            keys[type(value)] |= value.model_fields_set
            value = dict(value)
        if isinstance(value, dict | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                collect(part)

    for path in FIXTURES.glob("model-v1-*.clinrisk"):
        model = Bundle.read(path)
        fitted = [fitted_types()[n].model_validate(d) for n, d in model.fitted.items() if d]
        collect((model.schema, model.settings, model.card, *fitted))
    run = FIXTURES / "federation-v1"
    collect(Invitation.load(run / "invitations" / "a.json"))
    collect(FederatedRun.model_validate(json.loads((run / "run.json").read_text())["value"]))
    return keys


def unmarked_fields(cls):
    return set(cls.model_fields) - {name for name, added in additions(cls) if not added.values}


def unmarked_values(cls, name):
    literals = [t for t in types_in(cls.model_fields[name].annotation) if get_origin(t) is Literal]
    values = {value for literal in literals for value in get_args(literal)}
    if (cls, name) == (Settings, "model"):
        values = set(KINDS)
    return values - {v for field, added in additions(cls) if field == name for v in added.values}


@pytest.mark.parametrize("cls", stored_records())
def test_whatever_version_1_lacked_is_marked_as_added(cls, released_fields):
    listed = FIELDS_IN_NO_FIXTURE.get(cls.__name__, "").split()
    assert unmarked_fields(cls) == released_fields[cls] | set(listed)
    for name in unmarked_fields(cls):
        released = VERSION_1_VALUES.get(f"{cls.__name__}.{name}", "").split()
        assert unmarked_values(cls, name) == set(released), name
    for name, added in additions(cls):
        assert 1 < added.version <= record.FORMAT_VERSION, name
        assert added.values or not cls.model_fields[name].is_required(), name


def test_a_model_has_the_fitted_records_of_version_1():
    released = {name for name, cls in fitted_types().items() if cls.added_in == 1}
    assert released == set(Bundle.read(MODEL).fitted)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("model-v1-*.clinrisk")), ids=lambda p: p.stem)
def test_a_released_model_is_written_again_as_it_was(path):
    written = Bundle.read(path).to_bytes()
    assert entry(written, bundle.MANIFEST)["format_version"] == 1
    assert entry(written, bundle.DESCRIPTION) == entry(path.read_bytes(), bundle.DESCRIPTION)


class LaterOutcome(Outcome):
    kind: Annotated[Literal["binary", "numeric", "count"], Added(3, values=("count",))] = "binary"
    exposure: Annotated[str, Added(2)] = ""


class LaterSchema(Schema):
    outcome: LaterOutcome = LaterOutcome()


class LaterInvitation(Invitation):
    form: LaterSchema


class LaterRun(FederatedRun):
    form: LaterSchema


class LaterCalibration(Calibration):
    offset: Annotated[float, Added(2)] = 0.0


def later_schema(**outcome):
    schema = LaterSchema.load(FIXTURES / "schema-v1.toml")
    return schema.changed(outcome=schema.outcome.changed(**outcome))


def test_an_unused_field_is_in_no_dump():
    released, later = Schema.load(FIXTURES / "schema-v1.toml"), later_schema()
    assert json.dumps(later.model_dump()) == json.dumps(released.model_dump())
    assert later.model_dump_json() == released.model_dump_json()
    assert later.to_toml() == released.to_toml()
    assert format_version(later) == 1


@pytest.mark.parametrize(
    ("outcome", "version"),
    [({"exposure": "years"}, 2), ({"kind": "count"}, 3), ({"exposure": "y", "kind": "count"}, 3)],
)
def test_a_schema_states_the_version_that_it_needs(outcome, version, monkeypatch):
    schema = later_schema(**outcome)
    content = schema.to_toml().encode()
    assert content.startswith(b"format_version = %d\n" % version)
    monkeypatch.setattr(record, "FORMAT_VERSION", version - 1)
    with pytest.raises(ClinriskError, match="Upgrade"):
        Schema.from_toml(content)
    monkeypatch.setattr(record, "FORMAT_VERSION", 3)
    assert LaterSchema.from_toml(content) == schema


def test_a_model_states_the_version_of_its_newest_part(monkeypatch):
    types = fitted_types() | {"calibration": LaterCalibration}
    monkeypatch.setattr(bundle, "fitted_types", lambda: types)
    monkeypatch.setattr(record, "FORMAT_VERSION", 1)
    model = Bundle.read(MODEL)
    fitted = model.fitted | {"calibration": model.fitted["calibration"] | {"offset": 0.5}}
    for later in (replace(model, schema=later_schema(exposure="y")), replace(model, fitted=fitted)):
        with pytest.raises(ClinriskError, match=r"version 2.*Upgrade"):
            Bundle.from_bytes(later.to_bytes(), "it")
    monkeypatch.setattr(record, "FORMAT_VERSION", 2)
    assert Bundle.from_bytes(later.to_bytes(), "it").fitted == fitted


@pytest.mark.parametrize(("exposure", "version"), [("", 1), ("years", 2)])
def test_a_run_states_the_version_of_its_schema(exposure, version, tmp_path, monkeypatch):
    monkeypatch.setattr("clinrisk.federated.invitations.Invitation", LaterInvitation)
    monkeypatch.setattr("clinrisk.federated.invitations.FederatedRun", LaterRun)
    monkeypatch.setattr(record, "FORMAT_VERSION", 2)
    schema, invitation = later_schema(exposure=exposure), tmp_path / "invitations" / "a.json"
    open_run(tmp_path, schema, ["a", "b"], "localhost", 9000)
    assert LaterInvitation.load(invitation).form == schema
    for path in (tmp_path / "run.json", invitation):
        assert json.loads(path.read_text())["format_version"] == version
    monkeypatch.setattr(record, "FORMAT_VERSION", version - 1)
    with pytest.raises(ClinriskError, match="Upgrade"):
        Invitation.load(invitation)
    with pytest.raises(ClinriskError, match="Upgrade"):
        Journal(tmp_path).once("run", dict)
