"""The process that does one job."""

import os
import sys
from importlib import import_module

from clinrisk.errors import ClinriskError
from clinrisk.jobs.progress import ProgressWriter
from clinrisk.workspace import queue

# Each module has `run(job, report)`, and is imported only when a job needs it.
MODULES = {"train": "clinrisk.jobs.train"}


def work(job_id: int) -> None:
    job = queue.get_job(job_id)
    assert job
    try:
        import_module(MODULES[job.kind]).run(job, ProgressWriter(job_id))
    except ClinriskError as error:
        queue.fail_job(job_id, str(error))
    except MemoryError:
        queue.fail_job(job_id, "The computer ran out of memory. Try fewer rows or a smaller model.")
    except Exception as error:
        queue.fail_job(job_id, f"An unexpected error stopped the job: {error!r}")
        raise


if __name__ == "__main__":
    if hasattr(os, "nice"):
        # Clinicians' pages come first.
        os.nice(10)
    work(int(sys.argv[1]))
