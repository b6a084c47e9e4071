"""Who may use the API, and how much."""

import asyncio
import sqlite3
from contextlib import closing

import httpx
import pytest

from clinrisk.web.api import gate
from clinrisk.web.api.routes import build_api
from clinrisk.workspace import tokens
from clinrisk.workspace.database import database_path, read_log
from tests.web.visitor import PROXIED, new_sign_in

pytestmark = pytest.mark.slow


def bearer(token):
    return PROXIED | {"Authorization": f"Bearer {token}"}


def test_a_token_is_needed_wherever_clinicians_sign_in_until_it_is_revoked(api, server, run, visit):
    assert api.get("heart").status_code == 200
    token = run("token", "add", "records")[1].strip()
    for path in ("heart", "heart/questionnaire", f"{server[0]}/api/openapi.json"):
        for headers in (PROXIED, {"Host": "risk.example.org"}, bearer(token[:-1]), bearer("x")):
            assert api.get(path, headers=headers).status_code in (400, 401, 403)
        assert api.get(path, headers=PROXIED).status_code == 401
        assert api.get(path, headers=bearer(token)).status_code == 200
    assert visit(new_sign_in("admin"), PROXIED).status("/api/v1/models") == 401
    assert run("token", "add", "Records")[0] == 2 and "records" in run("token", "list")[1]
    assert token.removeprefix(tokens.PREFIX).encode() not in database_path().read_bytes()
    assert run("token", "revoke", "records")[0] == 0
    assert api.get("heart", headers=bearer(token)).status_code == 401
    assert read_log()[0]["action"] == "revoked the API token records"


def test_a_large_request_is_refused_with_or_without_a_stated_length(api):
    body = b'{"answers": {}}'.ljust(gate.MOST_BYTES)
    headers = {"Content-Type": "application/json"}
    for content, status in ((body, 200), (body + b" ", 413), (iter([body, b" "]), 413)):
        assert api.post("heart/predict", content=content, headers=headers).status_code == status
    assert api.post("heart/batch", json={"patients": [{}] * 1_001}).status_code == 422


def test_a_locked_workspace_is_a_passing_fault_that_names_no_folder(api, home):
    tokens.list_tokens()
    with closing(sqlite3.connect(database_path())) as db:
        db.execute("BEGIN EXCLUSIVE")
        reply = api.post("heart/predict", json={"answers": {}})
    assert reply.status_code == 503 and str(home) not in reply.text


def test_each_token_has_a_rate_of_its_own(monkeypatch):
    monkeypatch.setattr(gate, "REQUESTS_A_SECOND", 1e-3)
    first, second = (bearer(tokens.add_token(name, "test")) for name in ("first", "second"))

    async def ask():
        transport, body = httpx.ASGITransport(build_api()), {"patients": [{}]}
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return [
                await client.post("/v1/models/absent/batch", json=body, headers=headers)
                for headers in [first] * 51 + [second]
            ]

    replies = asyncio.run(ask())
    assert [reply.status_code for reply in replies] == [404] * 50 + [429, 404]
    assert int(replies[50].headers["Retry-After"]) > 0


def test_an_allowance_refills_up_to_its_burst_and_bounds_the_requests_under_way():
    allowance = gate.Allowance(left=0, updated=0)
    assert sum(not allowance.spend(1, now=1) for _ in range(5_000)) == 200
    assert sum(not allowance.spend(1, now=99) for _ in range(5_000)) == 1_000
    allowance.under_way = gate.MOST_UNDER_WAY
    assert allowance.spend(1, now=200) > 0
