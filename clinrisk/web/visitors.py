"""Who sent a request, and whether they must sign in. The pages and the middleware share this."""

from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from clinrisk.workspace.accounts import Account, account_for
from clinrisk.workspace.database import workspace_key

LOCAL_NAMES = {"localhost", "127.0.0.1", "::1", "[::1]"}
PROXY_HEADERS = ("X-Forwarded-For", "Forwarded", "X-Real-IP")


@dataclass(frozen=True)
class Visitor:
    """Without an account, the token is empty and only the address tells visitors apart."""

    address: str
    account: Account | None = None
    token: str = ""

    @property
    def key(self) -> str:
        """What the limits are counted by, so that signing in again gives no new allowance."""
        return f"account {self.account.name}" if self.account else f"address {self.address}"


def cookie_name() -> str:
    # Cookies ignore ports, so two apps on one computer need different names.
    return f"clinrisk-{workspace_key('cookie')}"


def is_exposed(headers: Mapping[str, str]) -> bool:
    """Whether people at other computers can reach the app, directly or through a proxy."""
    # A foreign Host on loopback comes from a proxy, or from a web page by DNS rebinding.
    host = headers.get("Host", "localhost").lower()
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    names = {name, st.get_option("server.address"), *st.get_option("server.allowedHosts")}
    return not names <= LOCAL_NAMES or any(header in headers for header in PROXY_HEADERS)


async def identify(connection: HTTPConnection) -> Visitor:
    address = connection.client.host if connection.client else ""

    def look_up() -> Visitor:
        token = connection.cookies.get(cookie_name(), "")
        account = account_for(token) if token else None
        return Visitor(address, account, token) if account else Visitor(address)

    # SQLite may wait for a lock, which must not stall the event loop.
    return await run_in_threadpool(look_up)
