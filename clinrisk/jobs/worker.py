"""The process that does one job."""

import errno
import os
import sys
import traceback
from importlib import import_module

import torch

from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import stored
from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.supervisor import CANT_WRITE, DISK_FULL
from clinrisk.workspace import queue


def _failure(error: Exception) -> str:
    if isinstance(error, ClinriskError):
        return stored(error.notice)
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Try fewer rows or a smaller model."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return DISK_FULL
    traceback.print_tb(error.__traceback__)
    # A library's message may quote a patient's cell, so it is neither stored nor printed.
    return (
        f"An unexpected error ({type(error).__name__}) stopped the job. The server's output says "
        "where. The same command in a terminal gives the whole message."
    )


def work(job_id: int) -> None:
    job = queue.get_job(job_id)
    assert job
    try:
        # Each kind of job has a module with `run(job, report)`, imported only when it is needed.
        import_module(f"clinrisk.jobs.{job.kind}").run(job, ProgressWriter(job_id))
    except Exception as error:
        try:
            queue.fail_job(job_id, _failure(error))
        except ClinriskError:
            # With no room even for the reason, the exit status must carry it to the supervisor.
            sys.exit(CANT_WRITE)


if __name__ == "__main__":
    # Clinicians' pages come first. Oversubscribed cores also slow torch's threads badly.
    torch.set_num_threads(max(1, torch.get_num_threads() - 1))
    # Windows has no `nice`, so there the process is created with a low priority.
    if sys.platform != "win32":
        os.nice(10)
    work(int(sys.argv[1]))
