"""The job that simulates a federation: one model to publish, then the table of all schemes."""

from clinrisk.base.errors import ignore
from clinrisk.base.progress import part_of
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.simulation import simulate
from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.uploads import read_upload
from clinrisk.spec.schema import Schema
from clinrisk.studies.runner import run_study
from clinrisk.studies.study import Options
from clinrisk.workspace import queue
from clinrisk.workspace.datasets import read_dataset


def run(job: queue.Job, report: ProgressWriter) -> None:
    request, table = job.request, read_upload(read_dataset(job.dataset))
    schema, options = (
        Schema.model_validate(request["schema"]),
        Options.model_validate(request["options"]),
    )
    parts = 3 if request["compare"] else 1
    predictor = simulate(
        table,
        schema,
        FederationPlan.model_validate(request["plan"]),
        options.site or request["parts"],
        device=request["device"],
        notify=ignore,
        report=part_of(report, 0, parts, ""),
    )
    result = {}
    if request["compare"]:
        study = run_study(
            "federation",
            table,
            schema,
            options,
            notify=ignore,
            report=part_of(report, 0.5, 1.5, "comparing"),
        )
        result["study"] = study.model_dump(mode="json")
    content = predictor.with_card(confirmations=request["confirmations"]).to_bundle().to_bytes()
    queue.finish_job(job, result, content)
