"""Dynamic batching. Requests that are submitted before the event loop next runs form a queue."""

import asyncio

from clinrisk.web.api.batching import Batcher


def queued(requests, cancel=()):
    """Each request's output or error, and the calls that gave them."""
    calls = []

    async def divide(key, items):
        calls.append((key, items))
        return [key / item for item in items]

    async def ask():
        batcher = Batcher(divide)
        futures = [batcher.submit(*request) for request in requests]
        for position in cancel:
            futures[position].cancel()
        return await asyncio.wait_for(asyncio.gather(*futures, return_exceptions=True), 30)

    return asyncio.run(ask()), calls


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


def test_a_call_is_cancelled_once_all_its_requests_are():
    async def ask():
        calls = asyncio.Queue()

        async def endless(key, items):
            calls.put_nowait(asyncio.current_task())
            await asyncio.Future()

        batcher = Batcher(endless)
        first, second = batcher.submit("key", 1), batcher.submit("key", 2)
        call = await calls.get()
        first.cancel()
        for _ in range(10):
            await asyncio.sleep(0)
        assert not call.done()
        second.cancel()
        await asyncio.wait([call], timeout=30)
        assert call.cancelled()

    asyncio.run(ask())
