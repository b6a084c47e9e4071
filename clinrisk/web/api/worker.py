"""Runs one caller's work off the event loop, in turns, until the work is done or abandoned."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from clinrisk.web.api.allowance import Allowance
from clinrisk.web.api.callers import Caller
from clinrisk.web.api.turns import Turns, Work

T = TypeVar("T")
# Work calls this before each slice, with the number of predictions in the slice.
Pause: TypeAlias = Callable[[int], None]
# Work that has started holds its arrays between its turns, so the rest waits unstarted.
MOST_STARTED = 4


class Worker:
    """Long work has threads of its own, so that short work never queues behind it."""

    def __init__(self, caller: Caller, allowance: Allowance, turns: Turns) -> None:
        self.caller, self._allowance, self._turns = caller, allowance, turns
        self._short, self._long = ThreadPoolExecutor(MOST_STARTED), ThreadPoolExecutor(MOST_STARTED)

    async def run(self, compute: Callable[[Pause], T], *, is_long: bool = False) -> T:
        """If this is cancelled, `compute` never starts, or ends at its next pause.

        `compute` has no turn before its first pause, so it may wait for the workspace there.
        """
        work = Work(self.caller.token_name)

        def pause(predictions: int) -> None:
            self._turns.take(work)
            work.predictions += predictions

        def in_turns() -> T:
            try:
                return compute(pause)
            finally:
                self._turns.finish(work)

        threads = self._long if is_long else self._short
        try:
            return await asyncio.wrap_future(threads.submit(in_turns))
        finally:
            work.is_abandoned = True
            if is_long:
                self._allowance.charge_for(work.predictions)
