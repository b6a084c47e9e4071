"""The job that puts a model through a privacy step, and saves the result as a new version."""

from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.uploads import read_upload
from clinrisk.models.predictor import Predictor
from clinrisk.privacy.steps import PrivacySteps, Request
from clinrisk.tables.write import spreadsheet_bytes
from clinrisk.training.trainer import Trainer
from clinrisk.workspace import catalog, models, queue
from clinrisk.workspace.datasets import read_dataset


def run(job: queue.Job, report: ProgressWriter) -> None:
    entry = catalog.Entry(job.request["model"], job.request["version"])
    predictor = Predictor.from_bundle(entry.bundle, str(entry))
    table = read_upload(read_dataset(job.dataset))
    request, trainer = Request.model_validate(job.request["request"]), Trainer(notify=report.notice)
    result = PrivacySteps(predictor, str(entry), table, request, trainer, report).run()
    content = result.predictor.to_bundle().to_bytes()
    findings = {"audit": result.audit, "comparison": result.comparison}
    released = None if result.released is None else spreadsheet_bytes(result.released)
    kept = {name: own.model_dump(mode="json") for name, own in findings.items() if own}
    if queue.finish_job(job, kept, content, table=released):
        models.add_version(job.request["name"], content, job.owner, job=job.id, publish=False)
