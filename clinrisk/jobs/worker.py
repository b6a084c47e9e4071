"""The process that does one job."""

import os
import sys
from importlib import import_module

import torch

from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import stored
from clinrisk.jobs.progress import ProgressWriter
from clinrisk.workspace import queue


def work(job_id: int) -> None:
    job = queue.get_job(job_id)
    assert job
    try:
        # Each kind of job has a module with `run(job, report)`, imported only when it is needed.
        import_module(f"clinrisk.jobs.{job.kind}").run(job, ProgressWriter(job_id))
    except ClinriskError as error:
        queue.fail_job(job_id, stored(error.notice))
    except MemoryError:
        queue.fail_job(job_id, "The computer ran out of memory. Try fewer rows or a smaller model.")
    except Exception as error:
        queue.fail_job(job_id, f"An unexpected error stopped the job: {error!r}")
        raise


if __name__ == "__main__":
    # Clinicians' pages come first. Oversubscribed cores also slow torch's threads badly.
    torch.set_num_threads(max(1, torch.get_num_threads() - 1))
    # Windows has no `nice`, so there the process is created with a low priority.
    if sys.platform != "win32":
        os.nice(10)
    work(int(sys.argv[1]))
