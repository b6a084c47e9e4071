"""Pins by version and by fingerprint, on every route of the real server."""

import pytest

from clinrisk.workspace import catalog, models
from tests import retired
from tests.fixtures import stored_model

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_token")]
ANSWERS = {"age": 70}
RESPONSE = {
    "resourceType": "QuestionnaireResponse",
    "status": "completed",
    "item": [{"linkId": "age", "answer": [{"valueDecimal": 70}]}],
}
OUTDATED = "Version 1 is not the current version of mine; version 2 is."


def by_canonical(api, pin, **query):
    canonical = {"questionnaire": f"urn:clinrisk:questionnaire:mine|{pin}"}
    return api.post("mine/risk-assessment", json=RESPONSE | canonical, params=query)


def every_route(api, **pin):
    return {
        "description": api.get("mine", params=pin),
        "predict": api.post("mine/predict", json={"answers": ANSWERS, **pin}),
        "batch": api.post("mine/batch", json={"patients": [ANSWERS, {}], **pin}),
        "explain": api.post("mine/explain", json={"answers": ANSWERS, **pin}),
        "questionnaire": api.get("mine/questionnaire", params=pin),
        "risk-assessment": api.post("mine/risk-assessment", json=RESPONSE, params=pin),
        "canonical": by_canonical(api, *pin.values()),
    }


@pytest.fixture
def pins():
    """Each version's two pins. Version 1 is outdated, 2 is current and 3 is withdrawn."""
    for kind in ("logistic", "tree", "mlp"):
        models.add_version("mine", stored_model(kind), "ana", publish=True)
    models.publish_version("mine", 2, "ana")
    return {
        n: {"version": n, "fingerprint": catalog.Entry("mine", n).bundle.fingerprint}
        for n in (1, 2, 3)
    }


@pytest.mark.parametrize("key", ["version", "fingerprint"])
def test_a_withdrawn_version_is_refused_on_every_route(api, pins, key):
    for route, reply in every_route(api, **{key: pins[3][key]}).items():
        assert reply.status_code == 404, route
        assert "was withdrawn" in reply.text and "Version 2 is current" in reply.text, route


@pytest.mark.parametrize("key", ["version", "fingerprint"])
def test_only_an_earlier_version_is_flagged_on_every_route(api, pins, key):
    for route, reply in every_route(api, **{key: pins[2][key]}).items():
        assert pins[2]["fingerprint"] in reply.text and reply.status_code == 200, route
        assert "not the current" not in reply.text and "outdated" not in reply.text, route
    replies = every_route(api, **{key: pins[1][key]})
    assert all(pins[1]["fingerprint"] in reply.text for reply in replies.values())
    said = {route: reply.json() for route, reply in replies.items()}
    for route in ("description", "predict", "batch", "explain"):
        assert (said[route]["version"], said[route]["outdated"]) == (1, OUTDATED)
    assert OUTDATED in said["description"]["cautions"] and OUTDATED in said["explain"]["notes"]
    assert all(OUTDATED in row["flags"] for row in (said["predict"], *said["batch"]["results"]))
    assert OUTDATED in said["questionnaire"]["description"]
    for route in ("risk-assessment", "canonical"):
        assert any(OUTDATED in note["text"] for note in said[route]["note"])


def test_two_pins_must_agree(api, pins):
    first, second = pins[1]["fingerprint"], pins[2]["fingerprint"]
    assert api.get("mine", params=pins[1]).json()["version"] == 1
    assert api.get("mine", params=pins[1] | {"fingerprint": second}).status_code == 404
    assert by_canonical(api, 1, fingerprint=first).status_code == 200
    assert by_canonical(api, 1, fingerprint=second).status_code == 404
    assert "two versions" in by_canonical(api, 1, version=2).text
    assert "two fingerprints" in by_canonical(api, first, fingerprint=second).text


def test_a_shipped_model_is_refused_under_a_fingerprint_that_it_no_longer_has(api, server):
    listed = api.get(f"{server[0]}/api/v1/models").json()[0]
    name, fingerprint = listed["name"], listed["fingerprint"]
    assert api.get(name, params={"fingerprint": fingerprint}).json()["version"] == 0
    for pin in ({}, {"version": 0}):
        reply = api.post(f"{name}/predict", json={"answers": {}, "fingerprint": "0" * 10, **pin})
        assert reply.status_code == 404 and fingerprint in reply.json()["detail"]
    assert api.get(name, params={"fingerprint": ""}).status_code == 422


def test_every_route_accepts_a_retired_question(api):
    models.add_version("small", retired.retired_model().to_bundle().to_bytes(), "ana", publish=True)
    sent = retired.ANSWERS | {"smoking": "Never"}
    item = {"linkId": "smoking", "answer": [{"valueString": "Never"}]}
    for route, body in {
        "predict": {"answers": sent},
        "explain": {"answers": sent},
        "batch": {"patients": [sent]},
        "risk-assessment": RESPONSE | {"item": [item]},
    }.items():
        assert retired.NOTE in api.post(f"small/{route}", json=body).text, route
    assert api.get("small").json()["retired"] == retired.SCHEMA.retired
