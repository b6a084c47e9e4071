import pytest
from starlette.requests import Request

from clinrisk.web import cookie
from clinrisk.workspace import accounts


def redeem(ticket, scheme="http", origin="http://localhost", held=""):
    headers = [(b"x-clinrisk-ticket", ticket.encode()), (b"origin", origin.encode())]
    headers.append((b"cookie", f"{cookie.cookie_name()}={held}".encode()))
    scope = {"type": "http", "scheme": scheme, "server": ("localhost", 80), "path": "/"}
    return cookie.redeem_ticket(Request(scope | {"headers": headers})).headers.get("Set-Cookie")


def test_a_ticket_sets_the_cookie_once():
    ticket = cookie.issue_ticket("a-token")
    assert "=a-token;" in redeem(ticket)
    assert redeem(ticket) is None


def test_a_new_cookie_ends_the_sign_in_that_another_tab_made():
    accounts.add_account("ana", "a long password", "admin", "test")
    first, second = (accounts.sign_in("ana", "a long password") for _ in range(2))
    redeem(cookie.issue_ticket(first), held=first)
    assert accounts.account_for(first)
    redeem(cookie.issue_ticket(second), held=first)
    assert accounts.account_for(second) and not accounts.account_for(first)


def test_neither_a_token_nor_an_old_ticket_sets_the_cookie(monkeypatch):
    monkeypatch.setattr(cookie, "TICKET_SECONDS", -1)
    assert redeem(cookie.issue_ticket("a-token")) is None
    assert redeem("a-token") is None


@pytest.mark.parametrize(
    ("scheme", "origin", "secure"),
    [("http", "http://localhost", False), ("http", "https://localhost", True), ("https", "", True)],
)
def test_the_cookie_is_secure_when_the_browser_uses_tls(scheme, origin, secure):
    assert ("; Secure" in redeem(cookie.issue_ticket("a-token"), scheme, origin)) == secure
