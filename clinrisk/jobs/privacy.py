"""The job that puts a model through a privacy step, and saves the result as a new version."""

from clinrisk.assessment.predictor import Predictor
from clinrisk.base.notices import stored
from clinrisk.data.fingerprints import Fingerprints
from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.uploads import read_upload
from clinrisk.privacy.ledger import Spender
from clinrisk.privacy.steps import RETRAINING, PrivacySteps, Request
from clinrisk.tables.codebook import reading_notes
from clinrisk.tables.write import spreadsheet_bytes
from clinrisk.training.trainer import Trainer
from clinrisk.workspace import catalog, models, queue
from clinrisk.workspace.database import workspace_key
from clinrisk.workspace.datasets import job_upload


def run(job: queue.Job, report: ProgressWriter) -> None:
    entry = catalog.Entry(job.request["model"], job.request["version"])
    predictor = Predictor.from_bundle(entry.bundle, str(entry))
    upload = job_upload(job.id)
    table, spender = read_upload(upload), Spender(job.title, job.id, upload.sha256)
    request, warnings = Request.model_validate(job.request["request"]), [*reading_notes(table)]

    def notify(message: str) -> None:
        warnings.append(message)
        report.notice(message)

    trainer = Trainer(notify=notify)
    steps = PrivacySteps(predictor, str(entry), table, request, trainer, report, spender)
    result, cohort = steps.run(), steps.cohort
    content = result.predictor.to_bundle().to_bytes()
    findings = {"audit": result.audit, "comparison": result.comparison}
    released = None if result.released is None else spreadsheet_bytes(result.released)
    summary: queue.Json = {
        name: finding.model_dump(mode="json") for name, finding in findings.items() if finding
    }
    # A job's result outlives its upload, so the result must not quote the upload's cells.
    summary["warnings"] = list(dict.fromkeys(map(stored, [*warnings, *cohort.warnings()])))
    split = None
    if request.step in RETRAINING:
        split = Fingerprints.of(predictor.schema, cohort, workspace_key("fingerprints")).to_bytes()
    if queue.finish_job(job, summary, content, split, released):
        models.add_version(job.request["name"], content, job.owner, job=job.id, publish=False)
