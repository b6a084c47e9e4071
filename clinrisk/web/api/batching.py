"""Dynamic batching: requests that queue for the same work are answered by one call.

Scoring ten patients takes little longer than scoring one, so a queue drains faster as it grows.
No request ever waits for a batch to fill.
"""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Output = TypeVar("Output")


class Batcher(Generic[Key, Item, Output]):
    """Runs `work` in one thread. It gives an output for each item, and has no side effects."""

    def __init__(self, work: Callable[[Key, list[Item]], Sequence[Output]]) -> None:
        self._work, self._thread, self._lock = work, ThreadPoolExecutor(1), Lock()
        self._waiting: dict[Key, list[tuple[Item, Future[Output]]]] = {}

    def submit(self, key: Key, item: Item) -> asyncio.Future[Output]:
        """Only items with equal keys share a batch."""
        future: Future[Output] = Future()
        with self._lock:
            if key not in self._waiting:
                self._waiting[key] = []
                self._thread.submit(self._take, key)
            self._waiting[key].append((item, future))
        return asyncio.wrap_future(future)

    def _take(self, key: Key) -> None:
        with self._lock:
            waiting = self._waiting.pop(key)
        if batch := [pair for pair in waiting if pair[1].set_running_or_notify_cancel()]:
            self._answer(key, batch)

    def _answer(self, key: Key, batch: list[tuple[Item, Future[Output]]]) -> None:
        try:
            outputs = list(zip(batch, self._work(key, [item for item, _ in batch]), strict=True))
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
                return
        else:
            for (_, future), output in outputs:
                future.set_result(output)
            return
        # One caller's bad answer must neither refuse the others nor be shown to them.
        for pair in batch:
            self._answer(key, [pair])
