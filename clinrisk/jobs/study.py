"""The job that runs a study."""

from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.uploads import read_upload
from clinrisk.spec.schema import Schema
from clinrisk.studies.runner import run_study
from clinrisk.studies.study import Options
from clinrisk.workspace import queue
from clinrisk.workspace.datasets import read_dataset


def run(job: queue.Job, report: ProgressWriter) -> None:
    study = run_study(
        job.request["study"],
        read_upload(read_dataset(job.dataset)),
        Schema.model_validate(job.request["schema"]),
        Options.model_validate(job.request["options"]),
        notify=report.notice,
        report=report,
    )
    queue.finish_job(job, study.model_dump(mode="json"))
