"""Dynamic batching: requests that queue for the same work are answered by one call.

Scoring ten patients takes little longer than scoring one, so a queue drains faster as it grows.
No request ever waits for a batch to fill.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Output = TypeVar("Output")


class Batcher(Generic[Key, Item, Output]):
    """Runs one `work` at a time for a key. It gives each item's output, with no side effects."""

    def __init__(self, work: Callable[[Key, list[Item]], Awaitable[Sequence[Output]]]) -> None:
        self._work = work
        self._waiting: dict[Key, list[tuple[Item, asyncio.Future[Output]]]] = {}
        self._draining: dict[Key, asyncio.Task[None]] = {}

    def submit(self, key: Key, item: Item) -> asyncio.Future[Output]:
        """Only items with equal keys share a batch."""
        future: asyncio.Future[Output] = asyncio.Future()
        self._waiting.setdefault(key, []).append((item, future))
        if key not in self._draining:
            self._draining[key] = asyncio.create_task(self._drain(key))
        return future

    async def _drain(self, key: Key) -> None:
        try:
            while key in self._waiting:
                await self._answer(key, self._waiting.pop(key))
        finally:
            del self._draining[key]

    async def _answer(self, key: Key, queued: list[tuple[Item, asyncio.Future[Output]]]) -> None:
        if not (batch := [(item, future) for item, future in queued if not future.cancelled()]):
            return
        items, futures = zip(*batch, strict=True)
        work: asyncio.Future[Any] = asyncio.ensure_future(self._work(key, list(items)))
        all_gone = asyncio.gather(*futures, return_exceptions=True)
        await asyncio.wait([work, all_gone], return_when=asyncio.FIRST_COMPLETED)
        if work.cancel():
            return
        if not (error := work.exception()):
            for future, output in zip(futures, work.result(), strict=True):
                if not future.cancelled():
                    future.set_result(output)
        elif len(batch) > 1:
            # One request's bad answer must neither refuse the others nor be shown to them.
            for pair in batch:
                await self._answer(key, [pair])
        elif not futures[0].cancelled():
            futures[0].set_exception(error)
