"""The job that runs a study."""

from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.uploads import read_upload
from clinrisk.spec.schema import Schema
from clinrisk.studies.runner import run_study
from clinrisk.studies.stability import run_stability
from clinrisk.studies.study import Options
from clinrisk.tables.write import spreadsheet_bytes
from clinrisk.workspace import queue
from clinrisk.workspace.datasets import job_upload


def run(job: queue.Job, report: ProgressWriter) -> None:
    request, table = job.request, read_upload(job_upload(job.id))
    schema, options = Schema(**request["schema"]), Options(**request["options"])
    if request["study"] == "stability":
        refitted = run_stability(table, schema, options, notify=report.notice, report=report)
        patients = spreadsheet_bytes(refitted.patients)
        queue.finish_job(job, refitted.study.model_dump(mode="json"), table=patients)
        return
    study = run_study(request["study"], table, schema, options, notify=report.notice, report=report)
    queue.finish_job(job, study.model_dump(mode="json"))
