"""The job that simulates a federation: one model to publish, then the table of all schemes."""

from clinrisk.base.progress import part_of
from clinrisk.data.cohort import read_cohort
from clinrisk.data.fingerprints import Fingerprints
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.simulation import simulate
from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.uploads import read_upload
from clinrisk.spec.schema import Schema
from clinrisk.studies.runner import run_study
from clinrisk.studies.study import Options
from clinrisk.training.trainer import Trainer
from clinrisk.workspace import queue
from clinrisk.workspace.database import workspace_key
from clinrisk.workspace.datasets import job_upload


def run(job: queue.Job, report: ProgressWriter) -> None:
    request, table = job.request, read_upload(job_upload(job.id))
    schema, options = Schema(**request["schema"]), Options(**request["options"])
    trainer, plan = Trainer(request["device"], report.notice), FederationPlan(**request["plan"])
    sites, end = options.site or request["parts"], 1 / 3 if request["compare"] else 1
    predictor, result = simulate(trainer, table, schema, plan, sites, part_of(report, 0, end)), {}
    if request["compare"]:
        rest = part_of(report, end, 1, "comparing")
        study = run_study("federation", table, schema, options, notify=report.notice, report=rest)
        result["study"] = study.model_dump(mode="json")
    content = predictor.with_card(confirmations=request["confirmations"]).to_bundle().to_bytes()
    cohort = read_cohort(predictor.layout, table)
    split = Fingerprints.of(predictor.schema, cohort, workspace_key("fingerprints")).to_bytes()
    queue.finish_job(job, result, content, split)
