"""The routes, middleware and background task that `app.py` gives to `st.App`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Route

from clinrisk.web import paths
from clinrisk.web.cookie import redeem_ticket
from clinrisk.web.guard import SignInGuard
from clinrisk.web.release import release_periodically
from clinrisk.web.tabs import TabLimit, allow_enough_descriptors
from clinrisk.web.uploads import UploadLedger, UploadLimit

_LEDGER = UploadLedger()


def routes() -> list[BaseRoute]:
    """The guard leaves these open, so each checks its own callers."""
    return [Route(paths.base_path() + paths.COOKIE, redeem_ticket, methods=["POST"])]


def middleware() -> list[Middleware]:
    """The guard comes first, since it tells the upload limit who the visitor is."""
    return [Middleware(SignInGuard), Middleware(UploadLimit, _LEDGER), Middleware(TabLimit)]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    allow_enough_descriptors()
    task = asyncio.create_task(release_periodically(_LEDGER))
    try:
        yield
    finally:
        task.cancel()
