"""The job that trains a model and compares it with the one that it would replace."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import stored
from clinrisk.data.fingerprints import Fingerprints
from clinrisk.jobs.progress import ProgressWriter
from clinrisk.jobs.uploads import read_upload
from clinrisk.spec.schema import Schema
from clinrisk.tables.write import spreadsheet_bytes
from clinrisk.training.fit import TrainingRun, fit
from clinrisk.training.trainer import Trainer
from clinrisk.training.validation.replacement import compare_with_predecessor
from clinrisk.workspace import catalog, queue
from clinrisk.workspace.database import workspace_key
from clinrisk.workspace.datasets import job_upload
from clinrisk.workspace.models import version_split


def run(job: queue.Job, report: ProgressWriter) -> None:
    request, upload = job.request, job_upload(job.id)
    table, key = read_upload(upload), workspace_key("fingerprints")
    trainer, schema = Trainer(request["device"], report.notice), Schema(**request["schema"])
    trained = fit(trainer, table, schema, request["settings"], report)
    predictor = trained.predictor.with_card(
        file_checksum=upload.sha256, confirmations=request["confirmations"]
    )
    result = {}
    if replaced := catalog.current().get(request["name"]):
        result["replaced"] = {"model": str(replaced), **_compare(trained, table, replaced, key)}
    fingerprints = Fingerprints.of(schema, trained.cohort, key)
    split = replace(fingerprints, held_out=~np.isnan(trained.held_out)).to_bytes()
    predictions = spreadsheet_bytes(trained.predictions())
    queue.finish_job(job, result, predictor.to_bundle().to_bytes(), split, predictions)


def _compare(
    trained: TrainingRun, table: pd.DataFrame, replaced: catalog.Entry, key: str
) -> dict[str, Any]:
    try:
        split = version_split(replaced.name, replaced.version)
        if split is None:
            raise ClinriskError(
                "It was trained elsewhere, or its data was deleted, so nothing tells which of "
                "these patients it has already seen."
            )
        old = Predictor.from_bundle(replaced.bundle, str(replaced))
        seen = Fingerprints.from_bytes(split)
        comparison = compare_with_predecessor(trained, table, old, seen, key)
    except ClinriskError as error:
        return {"refusal": stored(error.notice)}
    return {"comparison": comparison.model_dump(mode="json")}
