"""The order in which waiting work gets its turns."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from clinrisk.web.api.turns import Turns, Work
from tests.web.visitor import eventually


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr("clinrisk.web.api.turns.LONGEST_TURN_SECONDS", 60)


def test_work_that_overruns_its_turn_holds_up_no_other(monkeypatch):
    monkeypatch.setattr("clinrisk.web.api.turns.LONGEST_TURN_SECONDS", 0.01)
    turns, slow, waiting = Turns(), Work("ward"), Work("ward")
    turns.take(slow)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(turns.take, waiting)
        got_a_turn = eventually(lambda: waiting.turns_taken)
        turns.finish(slow)
    assert got_a_turn


def order_of(**queued):
    """Each piece of work is given as its caller, the turns that it has had, and those it needs."""
    turns, holder, order = Turns(), Work("holder"), []

    def compute(name, caller, had, needed):
        work = Work(caller, turns_taken=had)
        for _ in range(needed):
            turns.take(work)
            order.append(name)
        turns.finish(work)

    turns.take(holder)
    with ThreadPoolExecutor(len(queued)) as threads:
        for count, (name, work) in enumerate(queued.items(), start=1):
            threads.submit(compute, name, *work)
            assert eventually(lambda count=count: len(turns._waiting) == count)
        turns.finish(holder)
    return "".join(order)


def test_a_callers_new_work_goes_ahead_of_its_long_work():
    assert order_of(a=("ward", 50, 3), b=("ward", 0, 2)) == "bbaaa"


def test_a_caller_gains_no_turns_by_sending_more_work():
    busy = dict.fromkeys("abc", ("busy", 0, 1))
    assert order_of(**busy, z=("quiet", 50, 3)) == "azbzcz"
