"""Dynamic batching, with the thread held so that a queue forms."""

import asyncio
from threading import Event

from clinrisk.web.api.batching import Batcher


def queued(requests, cancel=()):
    """Each request's output or error, and the calls that gave them."""
    calls, released = [], Event()

    def divide(key, items):
        assert released.wait(30)
        calls.append((key, items))
        return [key / item for item in items]

    async def ask():
        batcher = Batcher(divide)
        holding = batcher.submit(0, 1)
        futures = [batcher.submit(*request) for request in requests]
        for position in cancel:
            futures[position].cancel()
        await asyncio.sleep(0)
        released.set()
        await holding
        return await asyncio.wait_for(asyncio.gather(*futures, return_exceptions=True), 30)

    return asyncio.run(ask()), calls[1:]


def test_a_queue_is_answered_by_one_call_for_each_key():
    outputs, calls = queued([(12, 2), (30, 2), (12, 3), (30, 5), (12, 4)])
    assert outputs == [6, 15, 4, 6, 3]
    assert calls == [(12, [2, 3, 4]), (30, [2, 5])]


def test_an_error_reaches_only_the_request_that_caused_it():
    (before, error, after), _ = queued([(12, 2), (12, 0), (12, 3)])
    assert (before, after) == (6, 4) and isinstance(error, ZeroDivisionError)


def test_a_cancelled_request_is_not_worked_on():
    outputs, calls = queued([(12, 2), (12, 3), (30, 5)], cancel=[0, 2])
    assert outputs[1] == 4 and calls == [(12, [3])]
