"""A proxy that passes on neither Host nor X-Forwarded-For is still told from a local caller."""

from contextlib import contextmanager

import httpx
import pytest
from starlette.datastructures import Headers

from clinrisk.web.visitors import is_exposed
from tests.browser.server import NGINX, free_port, running_nginx
from tests.web.visitor import Browser

UPGRADE = "proxy_http_version 1.1; proxy_set_header Upgrade $http_upgrade;"
WEBSOCKET_LINES = {
    "as in nginx's manual": f'{UPGRADE} proxy_set_header Connection "upgrade";',
    "with a capital": f'{UPGRADE} proxy_set_header Connection "Upgrade";',
    "with a map": f"{UPGRADE} proxy_set_header Connection $connection_upgrade;",
    "with a forged Host": f"proxy_set_header Host localhost; {UPGRADE} "
    'proxy_set_header Connection "upgrade";',
}
needs_nginx = pytest.mark.skipif(not NGINX, reason="needs nginx")


@contextmanager
def behind_nginx(folder, address, lines):
    port = free_port()
    site = (
        "map $http_upgrade $connection_upgrade { default upgrade; '' close; }"
        f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {address}; {lines} }} }}"
    )
    # This script sends neither Origin nor Referer.
    with running_nginx(folder, site, port), Browser(f"http://127.0.0.1:{port}") as browser:
        yield browser


def asks_for_sign_in(browser):
    return any(each.heading.body == "Sign in" for each in browser.open_tab().show("batch"))


@pytest.mark.slow
@needs_nginx
@pytest.mark.parametrize("setup", ["only proxy_pass", *WEBSOCKET_LINES])
def test_nothing_opens_behind_nginx_without_a_sign_in_or_a_token(server, tmp_path, setup):
    with behind_nginx(tmp_path, server[0], WEBSOCKET_LINES.get(setup, "")) as browser:
        assert browser.status("/api/v1/models") == 401
        assert browser.status("/media/file.csv") == 403
        assert setup not in WEBSOCKET_LINES or asks_for_sign_in(browser)


@pytest.mark.slow
def test_the_same_requests_open_on_loopback(visit):
    assert visit().status("/api/v1/models") == 200
    assert visit().status("/media/file.csv") == 404
    assert not asks_for_sign_in(visit())


HOST = {"Host": "localhost:8501"}


@pytest.mark.parametrize(
    ("headers", "exposed"),
    [
        (HOST | {"Origin": "https://risk.example.org"}, True),
        (HOST | {"Origin": "http://localhost:8080"}, True),
        (HOST | {"Origin": "null"}, True),
        (HOST | {"Referer": "https://risk.example.org/localhost:8501"}, True),
        (HOST | {"X-Forwarded-Proto": "https"}, True),
        (HOST | {"Via": "1.1 gateway"}, True),
        (HOST | {"Origin": "http://localhost:8501", "Referer": "http://localhost:8501/a"}, False),
        # Firefox's WebSocket, Python's urllib and Java's HttpClient.
        (HOST | {"Connection": "keep-alive, Upgrade"}, False),
        ({"Accept-Encoding": "identity"} | HOST | {"Connection": "close"}, False),
        ({"Connection": "Upgrade, HTTP2-Settings"} | HOST, False),
    ],
)
def test_the_signs_of_a_proxy(headers, exposed, monkeypatch):
    local = {"server.address": "127.0.0.1", "server.allowedHosts": ["localhost"]}
    monkeypatch.setattr("streamlit.get_option", local.get)
    assert is_exposed(Headers(headers)) == exposed


def test_a_local_post_that_offers_http_2_keeps_its_body(server):
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    url = f"{server[0]}/api/v1/models/heart/predict"
    body = {"answers": {"Sex": "Male"}}
    reply = httpx.post(url, json=body, headers=headers, trust_env=False, timeout=120)
    assert reply.json()["answered"] == 1
