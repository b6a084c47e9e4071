"""Refuses a key that is given twice. By default the last one would win, which is a guess."""

import json
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from clinrisk.base.errors import shorten


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise HTTPException(422, f"'{shorten(key)}' is given twice. Give it once.")
    return mapping


class _UnambiguousRequest(Request):
    async def json(self) -> Any:
        return json.loads(await self.body(), object_pairs_hook=_without_repeats)


class UnambiguousRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            _without_repeats(request.query_params.multi_items())
            return await handler(_UnambiguousRequest(request.scope, request.receive))

        return handle
