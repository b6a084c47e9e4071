"""Cooperative scheduling: one piece of the API's work computes at a time, for a short turn.

More threads at once would gain little, and would crowd out the pages. Callers take turns in
rotation. Among one caller's work, the work that has had the fewest turns goes first.
"""

import time
from dataclasses import dataclass, field
from threading import Event, Lock

# Work that overruns its turn, as a slow kind of model may, goes on beside the next work.
LONGEST_TURN_SECONDS = 1.0


class AbandonedError(Exception):
    """Ends work whose result nobody waits for."""


@dataclass(eq=False)
class Work:
    caller: str
    is_abandoned: bool = False
    turns_taken: int = 0
    predictions: int = 0
    has_turn: Event = field(default_factory=Event)


class Turns:
    def __init__(self) -> None:
        self._lock = Lock()
        self._running: Work | None = None
        self._turn_started = 0.0
        self._waiting: list[Work] = []
        # The number of each caller's latest turn.
        self._latest: dict[str, int] = {}

    def take(self, work: Work) -> None:
        """End this work's turn if it has one, and wait for its next."""
        with self._lock:
            self._waiting.append(work)
            if self._running in (None, work):
                self._pass_on()
        while not work.has_turn.wait(LONGEST_TURN_SECONDS / 4):
            with self._lock:
                if time.monotonic() - self._turn_started > LONGEST_TURN_SECONDS:
                    self._pass_on()
        work.has_turn.clear()
        if work.is_abandoned:
            raise AbandonedError

    def finish(self, work: Work) -> None:
        with self._lock:
            if self._running is work:
                self._pass_on()

    def _pass_on(self) -> None:
        self._running = work = min(
            self._waiting,
            key=lambda work: (self._latest.get(work.caller, 0), work.turns_taken),
            default=None,
        )
        if work:
            self._waiting.remove(work)
            self._latest[work.caller] = max(self._latest.values(), default=0) + 1
            self._turn_started = time.monotonic()
            work.turns_taken += 1
            work.has_turn.set()
