"""Shares independent runs among forked processes, with the results they would have had in turn.

Threads gain nothing, since a small run is mostly Python. A process that is started afresh would
spend longer on its imports than on its runs.
"""

import multiprocessing
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import torch

from clinrisk.base.progress import Progress, Reporter, part_of
from clinrisk.training.device import one_thread_if

Result = TypeVar("Result")
Task = Callable[[Reporter], Result]


def usable_processes() -> int:
    """One for each thread that torch may use, or just this one wherever forking is unsafe."""
    safe = (
        sys.platform == "linux"
        and threading.active_count() == 1
        and not multiprocessing.current_process().daemon
    )
    return torch.get_num_threads() if safe else 1


def side_by_side(tasks: Sequence[Task[Result]], processes: int, report: Reporter) -> list[Result]:
    """Each task's result. With several processes, each keeps to one thread and to the CPU.

    This process has the longest share, which ends with the last task, and reports its progress.
    """
    countdown = range(len(tasks) - 1, -1, -1)
    own, *others = (countdown[first::processes][::-1] for first in range(processes))
    shares = [share for share in others if share]
    results: dict[int, Result] = {}
    # OpenMP's threads don't survive a fork, and a child that asked for them would wait for ever.
    with one_thread_if(bool(shares)), ExitStack() as stack:
        waits = [stack.enter_context(_forked({i: tasks[i] for i in share})) for share in shares]
        for place, index in enumerate(own):
            results[index] = tasks[index](part_of(report, place, len(own), ""))
        for wait in waits:
            results |= wait()
        # What a child failed at is done again here, where an error reaches the caller.
        for index, task in enumerate(tasks):
            if index not in results:
                results[index] = task(lambda progress: report(replace(progress, done=1.0)))
    return [results[index] for index in range(len(tasks))]


@contextmanager
def _forked(tasks: dict[int, Task[Result]]) -> Iterator[Callable[[], dict[int, Result]]]:
    """Yields a function that waits for the tasks' results. There are none if the child fails."""
    parent, (receiver, sender) = os.getpid(), multiprocessing.Pipe(duplex=False)

    def stop_if_orphaned(progress: Progress) -> None:
        if os.getppid() != parent:
            sys.exit()

    def work() -> None:
        receiver.close()
        with suppress(Exception, KeyboardInterrupt):
            results = {index: task(stop_if_orphaned) for index, task in tasks.items()}
            # `send` would pass each tensor through shared memory, which containers keep small.
            sender.send_bytes(pickle.dumps(results))

    def wait() -> dict[int, Result]:
        try:
            return dict(receiver.recv())
        except (EOFError, OSError):
            return {}

    child = multiprocessing.get_context("fork").Process(target=work)
    with receiver:
        with sender, suppress(OSError), warnings.catch_warnings():
            # Python counts the numeric libraries' idle threads, which the child never uses.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            child.start()
        try:
            yield wait
        finally:
            if child.pid:
                child.kill()
                child.join()
