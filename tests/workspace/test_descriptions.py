from types import SimpleNamespace

import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.spec.clinical import PublishedScore
from clinrisk.workspace import descriptions
from tests.planted import SCHEMA, planted_table

DESCRIBED = SCHEMA.changed(
    credit="A US survey.",
    outcome=SCHEMA.outcome.changed(population="US adults"),
    published_scores={"old": PublishedScore(title="the old score", caveat="That was in the US.")},
)


def trained(seed, schema=DESCRIBED, notify=ignore, **options):
    table = planted_table(200 + seed, seed)
    return clinrisk.train(table, schema=schema, model="dummy", notify=notify, **options)


@pytest.fixture
def shipped(monkeypatch):
    entry = SimpleNamespace(bundle=trained(0).to_bundle())
    monkeypatch.setattr(descriptions, "Entry", lambda name, version: entry)


def test_a_shipped_description_stays_only_with_its_own_rows(shipped):
    assert trained(0, drop="smoker").schema.credit == "A US survey."
    warnings = []
    model = trained(1, notify=warnings.append)
    assert "US" not in model.schema.to_toml() + model.card.model_dump_json()
    assert "Say who these patients are (population=...)" in warnings[0]
    assert trained(1, population="our wards").schema.outcome.population == "our wards"
    assert trained(1, DESCRIBED.changed(credit="Ours.")).schema.outcome.population == "US adults"


def test_a_shipped_schemas_time_unit_is_not_assumed_of_unlike_times():
    table = pd.DataFrame({"age": 60, "status": "Alive", "follow_up_months": range(400, 500)})
    with pytest.raises(clinrisk.ClinriskError, match=r"another unit.*time_unit="):
        clinrisk.train(table, schema="heart-10y", notify=ignore)
