"""Middleware that admits a request to the API: its token, its rate and its size."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clinrisk.base.errors import ClinriskError
from clinrisk.web.api.replies import BATCH, EXPLAIN, is_for, refuse
from clinrisk.web.visitors import is_exposed
from clinrisk.workspace.tokens import token_name

MOST_BYTES = 2 * 2**20
# For each token. A batch or an explanation takes about as long as this many single requests.
REQUESTS_A_SECOND, BURST, HEAVY_COST = 200, 1_000, 20
# This bounds the memory of requests that arrive faster than they can be answered.
MOST_UNDER_WAY = 200
UNREADABLE = "The workspace or this model can't be read now. The app's pages say why. Try again."


@dataclass
class Allowance:
    """A token bucket. It has no lock, since only the event loop uses it."""

    left: float = BURST
    updated: float = field(default_factory=time.monotonic)
    under_way: int = 0

    def spend(self, cost: int, now: float) -> float:
        """The seconds to wait before asking again, or 0 if the cost was paid."""
        self.left = min(BURST, self.left + (now - self.updated) * REQUESTS_A_SECOND)
        self.updated = now
        if self.left < cost:
            return (cost - self.left) / REQUESTS_A_SECOND
        if self.under_way >= MOST_UNDER_WAY:
            return 1
        self.left -= cost
        return 0


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.allowances: dict[str, Allowance] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            allowance = self._admit(request, await _caller(request))
            allowance.under_way += 1
            try:
                with suppress(ClientDisconnect):
                    await self.app(scope, _replayed(await _body(request), receive), send)
            finally:
                allowance.under_way -= 1
        except HTTPException as error:
            await (await refuse(request, error))(scope, receive, send)

    def _admit(self, request: Request, caller: str) -> Allowance:
        allowance = self.allowances.setdefault(caller, Allowance())
        cost = HEAVY_COST if is_for(request, BATCH, EXPLAIN) else 1
        if wait := allowance.spend(cost, time.monotonic()):
            message = (
                f"Too many requests. The limit is {REQUESTS_A_SECOND} a second, with a batch or an "
                f"explanation counted as {HEAVY_COST}, and {MOST_UNDER_WAY} at once. Wait, and "
                "send this again."
            )
            raise HTTPException(429, message, {"Retry-After": str(math.ceil(wait))})
        return allowance


async def _caller(request: Request) -> str:
    """The token's name, or "" where none is needed. A token that is sent is always checked."""
    given = request.headers.get("Authorization")
    if given is None and not is_exposed(request.headers):
        return ""
    scheme, _, token = (given or "").partition(" ")
    try:
        name = await run_in_threadpool(token_name, token.strip())
    except ClinriskError as error:
        # The error names a folder on the server, which a stranger should not learn.
        raise HTTPException(503, UNREADABLE) from error
    if not name or scheme.lower() != "bearer":
        message = (
            "This needs a valid token, as 'Authorization: Bearer TOKEN'. An admin can create one "
            "on the Models page, or with `clinrisk token add NAME`."
        )
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    return name


async def _body(request: Request) -> bytes:
    """Counted as it arrives, since a chunked request states no length."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            message = f"A request may have {MOST_BYTES // 2**20} MB. Send fewer patients at once."
            raise HTTPException(413, message)
    return bytes(body)


def _replayed(body: bytes, receive: Receive) -> Receive:
    messages = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return messages.pop() if messages else await receive()

    return replay
