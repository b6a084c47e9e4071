"""Runs the queued jobs one at a time, each in a process of its own, and says why one died.

Whoever holds the lock file is the supervisor. The system releases it if that process dies.
"""

import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from filelock import FileLock, Timeout

from clinrisk.base.errors import ClinriskError
from clinrisk.jobs.processes import start_detached, start_worker
from clinrisk.workspace import queue
from clinrisk.workspace.database import home
from clinrisk.workspace.datasets import Upload

POLL_SECONDS = 0.3
INTERRUPTED = "The job was interrupted, as by a restart of the computer. Start it again."
DISK_FULL = (
    "The job could not save its work, which usually means that the workspace's disk is full. "
    "Free some space, and start the job again."
)
# A worker's exit status when it can't write to the workspace.
CANT_WRITE = 28
T = TypeVar("T")


def _lock() -> FileLock:
    return FileLock(home() / "jobs.lock", timeout=0)


def keep_running() -> None:
    """Start a supervisor if there is work and none is alive. It is idempotent."""
    if not queue.active_jobs():
        return
    try:
        with _lock():
            pass
    except Timeout:
        return
    _spawn_supervisor()


def _spawn_supervisor() -> None:
    process = start_detached("clinrisk.jobs.supervisor")
    threading.Thread(target=process.wait, daemon=True).start()


def submit_job(kind: str, title: str, request: queue.Json, upload: Upload, owner: str) -> int:
    """Queue a job. If the owner has the same job under way, as after a second click, return it."""
    if same := queue.identical_job(kind, request, upload, owner):
        return same
    job = queue.add_job(kind, title, request, upload, owner)
    keep_running()
    return job


def supervise() -> None:
    # Checking again after the lock is released catches a job that was queued just before.
    while queue.active_jobs():
        with _lock().acquire(timeout=1):
            while jobs := queue.active_jobs():
                if jobs[0].state == "running":
                    queue.fail_job(jobs[0].id, INTERRUPTED)
                elif queue.start_job(jobs[0].id):
                    _watch(jobs[0].id)


def _watch(job: int) -> None:
    with start_worker("clinrisk.jobs.worker", str(job)) as process:
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
            if (current := _patiently(queue.get_job, job)) and current.state == "cancelled":
                process.kill()
    _patiently(queue.fail_job, job, _cause(process.returncode))


def _patiently(action: Callable[..., T], *arguments: object) -> T:
    """Wait for the workspace. If the supervisor died, the next would blame a restart."""
    while True:
        try:
            return action(*arguments)
        except ClinriskError:
            time.sleep(3 * POLL_SECONDS)


def _cause(status: int) -> str:
    if status == CANT_WRITE:
        return DISK_FULL
    # Windows has no SIGKILL, and a process that runs out of memory there gets a MemoryError.
    if status == -getattr(signal, "SIGKILL", 9):
        return (
            "The job's process was killed, which usually means that the computer ran out of "
            "memory. Try fewer rows or a smaller model."
        )
    return f"The job's process ended with status {status}. The server's output may say why."


if __name__ == "__main__":
    with suppress(Timeout):
        supervise()
