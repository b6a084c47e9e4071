"""No request can stall the API. The app is called in this process, so that its work is counted."""

import asyncio
import json
import threading
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.models.ensemble import Ensemble
from clinrisk.web.api import allowance, gate, paced
from clinrisk.web.api.routes import build_api
from clinrisk.workspace import tokens
from tests.generated_patients import generated

pytestmark = pytest.mark.slow
BLANK = {"resourceType": "QuestionnaireResponse", "status": "completed"}
ONE = {"answers": {"age": 66}}


@dataclass
class Call:
    """One request, whose caller can stall or leave."""

    task: asyncio.Task
    incoming: asyncio.Queue
    sent: list

    @classmethod
    def start(cls, api, route, body, *, is_whole=True, query="", token=""):
        headers = [(b"content-type", b"application/json")]
        headers += [(b"authorization", f"Bearer {token}".encode())] if token else []
        scope = {"type": "http", "method": "POST", "path": f"/v1/models/heart-10y/{route}"}
        scope |= {"headers": headers, "query_string": query.encode()}
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        incoming, sent = asyncio.Queue(), []
        incoming.put_nowait({"type": "http.request", "body": content, "more_body": not is_whole})

        async def send(message):
            sent.append(message)

        return cls(asyncio.create_task(api(scope, incoming.get, send)), incoming, sent)

    async def status(self):
        await asyncio.wait_for(self.task, 60)
        return self.sent[0]["status"]

    async def leave(self):
        self.incoming.put_nowait({"type": "http.disconnect"})
        await asyncio.wait_for(self.task, 60)


def reply_to(route, body, **options):
    async def ask():
        call = Call.start(build_api(), route, body, **options)
        return await call.status(), call.sent[1]["body"].decode()

    return asyncio.run(ask())


def nested(depth):
    return '{"linkId":"a","item":[' * depth + "]}" * depth


def with_items(items):
    return f'{json.dumps(BLANK)[:-1]}, "item": [{items}]}}'


EXCESSES = {
    "empty items": ("risk-assessment", with_items(",".join(["{}"] * 690_000)), 413, "parts"),
    "nested items": ("risk-assessment", with_items(nested(300)), 422, "so deeply"),
    "nested arrays": ("predict", "[" * 19_000, 422, "too deeply"),
    "nested batch": ("batch", '{"patients":' + "[" * 300_000, 422, "too deeply"),
    "long answer": ("explain", {"answers": {"age": [0] * 30_000}}, 413, "parts"),
    "empty patients": ("batch", {"patients": [{}] * 300_000}, 413, "parts"),
    "wrong patients": ("batch", {"patients": [0] * 300_000}, 422, "at most 1000"),
    "many options": ("batch", dict.fromkeys(range(100_000), 0), 413, "5,000 keys"),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_a_body_with_too_many_parts_is_refused(excess):
    route, body, status, said = EXCESSES[excess]
    found, text = reply_to(route, body)
    assert found == status and said in text


def test_a_long_query_is_refused_and_a_list_is_read_only_up_to_its_first_fault():
    query = "&".join(f"key{number}=1" for number in range(1_000))
    assert reply_to("risk-assessment", BLANK, query=query)[0] == 413
    status, text = reply_to("risk-assessment", BLANK | {"item": [{}] * 9_000})
    assert status == 422 and "item.0.linkId" in text and "item.1" not in text


@pytest.mark.parametrize(("count", "size", "kept"), [(250, 1, 199), (20, 2_000_000, 16)])
def test_stalled_uploads_give_way_to_a_whole_request(count, size, kept):
    async def ask():
        api = build_api()
        stalled = [Call.start(api, "predict", " " * size, is_whole=False) for _ in range(count)]
        assert await Call.start(api, "predict", ONE).status() == 200
        assert {await call.status() for call in stalled[:-kept]} == {408}
        assert not any(call.sent for call in stalled[-kept:])

    asyncio.run(ask())


def test_a_stalled_upload_has_a_deadline(monkeypatch):
    monkeypatch.setattr(allowance, "ARRIVAL_SECONDS", 0)
    assert reply_to("predict", "{", is_whole=False)[0] == 408


class Slices(list):
    """The rows of each slice of predictions. The second slice waits until it is released."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def enter(self, rows):
        self.append(rows)
        if len(self) == 2:
            self.reached.set()
            assert self.released.wait(60)


@pytest.fixture
def slices(monkeypatch):
    assert reply_to("predict", ONE)[0] == 200
    counted, score = Slices(), Ensemble.score
    monkeypatch.setattr(
        Ensemble, "score", lambda self, rows: counted.enter(len(rows)) or score(self, rows)
    )
    monkeypatch.setattr(paced, "CELLS_A_SLICE", 400)
    yield counted
    counted.released.set()


@pytest.fixture(scope="module")
def long_work():
    patients, _ = generated(clinrisk.load("heart-10y"), 20)
    return {
        "predict": ONE,
        "batch": {"patients": [ONE["answers"]] * 1_000},
        "explain": {"answers": max(patients, key=lambda each: len(str(each)))},
    }


@pytest.mark.parametrize("route", ["predict", "batch", "explain"])
def test_work_stops_at_its_next_slice_once_its_caller_has_left(slices, long_work, route):
    async def ask():
        call = Call.start(api := build_api(), route, long_work[route])
        assert await asyncio.to_thread(slices.reached.wait, 60)
        await call.leave()
        for _ in range(20):
            await asyncio.sleep(0)
        slices.released.set()
        whole = {"patients": [ONE["answers"]], "range": False}
        # Work that went on would get a turn between these two.
        for _ in range(2):
            assert await Call.start(api, "batch", whole).status() == 200
        return call.sent

    assert asyncio.run(ask()) == []
    assert slices[2:] == [1, 1]


def test_work_has_a_deadline(slices, long_work, monkeypatch):
    monkeypatch.setattr(gate, "ANSWER_SECONDS", 0.01)
    status, text = reply_to("batch", long_work["batch"])
    assert status == 503 and "not answered within" in text


def test_long_work_holds_up_neither_its_callers_short_work_nor_another_caller(slices, long_work):
    other, short = tokens.add_token("other", "test"), {"patients": [{}], "range": False}
    slices.released.set()

    async def ask():
        api = build_api()
        long = [Call.start(api, "batch", long_work["batch"]) for _ in range(3)]
        assert await asyncio.to_thread(slices.reached.wait, 60)
        assert await Call.start(api, "batch", short).status() == 200
        long += [Call.start(api, "batch", long_work["batch"]) for _ in range(10)]
        assert await Call.start(api, "predict", ONE).status() == 200
        assert await Call.start(api, "batch", short, token=other).status() == 200
        assert not any(call.sent for call in long)

    asyncio.run(ask())


@pytest.mark.parametrize("route", ["predict", "explain"])
def test_a_page_gets_its_result_while_the_api_is_in_the_middle_of_one(slices, route):
    async def ask():
        call = Call.start(build_api(), route, ONE)
        assert await asyncio.to_thread(slices.reached.wait, 60)
        model, row = clinrisk.load("heart-10y"), pd.DataFrame([ONE["answers"]])
        await asyncio.to_thread(model.predict, row, range=True, notify=ignore)
        await asyncio.to_thread(model.explain, row, notify=ignore)
        slices.released.set()
        assert await call.status() == 200

    asyncio.run(ask())


def test_a_batch_is_charged_for_its_predictions_and_a_body_for_its_size(monkeypatch):
    monkeypatch.setattr(allowance, "REQUESTS_A_SECOND", 1e-6)
    monkeypatch.setattr(allowance, "PREDICTIONS_A_REQUEST", 1)
    batch = {"patients": [{"age": 50 + number} for number in range(15)]}

    async def statuses(route, body, count):
        api = build_api()
        return [await Call.start(api, route, body).status() for _ in range(count)]

    assert asyncio.run(statuses("batch", batch | {"range": False}, 2)) == [200, 200]
    assert asyncio.run(statuses("batch", batch, 2)) == [200, 429]
    padded = json.dumps(ONE).ljust(2_000_000)
    assert asyncio.run(statuses("predict", padded, 11)) == [200] * 10 + [429]


def test_slices_give_the_models_own_results(monkeypatch):
    monkeypatch.setattr(paced, "CELLS_A_SLICE", 100)
    model, pauses = clinrisk.load("heart-10y"), []
    forms = model.likely_forms.completed(model.layout.blank())[0]
    sliced = paced.PacedModel.of(model, pauses.append).at(60).result(forms)
    for name, values in vars(model.at(60).result(forms)).items():
        np.testing.assert_allclose(getattr(sliced, name), values, atol=1e-6)
    assert len(pauses) > 1 and sum(pauses) == len(forms)
