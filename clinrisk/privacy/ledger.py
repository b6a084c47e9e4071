"""Adds up the privacy budgets that runs have spent on the same patients.

The sums are basic composition: epsilons add, and so do deltas. That holds for any runs, and is an
upper bound for a patient who was in all of them.
"""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from clinrisk.base.errors import ClinriskError, Notify, counted
from clinrisk.base.files import StrPath, open_input
from clinrisk.base.notices import Cure
from clinrisk.data.cohort import Cohort
from clinrisk.data.fingerprints import Fingerprints
from clinrisk.privacy.signature import share_patients, signature
from clinrisk.spec.schema import Schema
from clinrisk.spec.settings import Budget
from clinrisk.training.validation.overlap import match
from clinrisk.workspace import models
from clinrisk.workspace.budgets import Spending, add_spending, all_spending
from clinrisk.workspace.database import workspace_key


@dataclass(frozen=True)
class Spender:
    """What the ledger calls a run. Only a job has a number, and a DataFrame has no file."""

    title: str = "DP-SGD, from Python or the command line"
    job: int | None = None
    file_sha256: str = ""


def file_checksum(data: pd.DataFrame | StrPath) -> str:
    """Empty for a DataFrame, and for a pipe, which can't be read twice."""
    if isinstance(data, pd.DataFrame) or not Path(data).is_file():
        return ""
    with open_input(data) as file:
        return hashlib.sha256(file.read()).hexdigest()


@dataclass(frozen=True)
class Patients:
    """A data set, as the ledger recognizes it."""

    fingerprints: Fingerprints
    signature: list[str]
    file_sha256: str = ""

    @classmethod
    def of(cls, schema: Schema, cohort: Cohort, file_sha256: str = "") -> "Patients":
        key = workspace_key("fingerprints")
        fingerprints = Fingerprints.of(schema, cohort, key)
        # The answers are the same under one schema even if the file codes them in another way.
        answers = hashlib.sha256(np.sort(fingerprints.answers).tobytes()).hexdigest()
        return cls(fingerprints, [answers, *signature(cohort.table, key)], file_sha256)

    def earlier_runs(self) -> list[Spending]:
        """Each run that used some of these patients."""
        return [run for run in all_spending() if self._were_in(run)]

    def _were_in(self, run: Spending) -> bool:
        if run.file_sha256 == self.file_sha256 != "":
            return True
        if share_patients(self.signature, run.rows_digest.split()):
            return True
        if split := run.job and models.job_split(run.job):
            return bool(match(self.fingerprints, Fingerprints.from_bytes(split)).seen.any())
        return False


def describe_total(earlier: list[Spending], budget: Budget) -> str:
    """What these patients have spent, and what this run takes that to."""
    if not earlier:
        return "This workspace knows of no earlier run under DP-SGD on these patients."
    epsilon, delta = sum(run.epsilon for run in earlier), sum(run.delta for run in earlier)
    return (
        f"These patients have spent epsilon {epsilon:g} and delta {delta:g} in "
        f"{counted(len(earlier), 'earlier run')}. With this run, the models together guarantee "
        f"only epsilon {epsilon + budget.epsilon:g} and delta {delta + budget.delta:g}."
    )


def refuse_spending_again(schema: Schema, cohort: Cohort, budget: Budget, spender: Spender) -> None:
    """For a run that has no confirmation to spend again, before it draws any noise."""
    try:
        # An empty ledger needs no key, so a run can go ahead where no workspace can be made.
        earlier = all_spending() and Patients.of(schema, cohort, spender.file_sha256).earlier_runs()
    except ClinriskError as error:
        problem = f"The ledger can't say what these patients have already spent. {error}"
    else:
        if not earlier:
            return
        problem = describe_total(earlier, budget)
    raise ClinriskError(
        f"{problem} This run has spent nothing. To go ahead, confirm that it may spend on these "
        "patients again",
        Cure("spend_again", True),
        ".",
    )


def charge(
    schema: Schema, cohort: Cohort, budget: Budget, spender: Spender, notify: Notify
) -> list[Spending]:
    """Enter a run in the ledger. Returns the earlier runs on its patients, and says their total."""
    try:
        patients = Patients.of(schema, cohort, spender.file_sha256)
        earlier = patients.earlier_runs()
        add_spending(
            Spending(
                time.time(),
                spender.title,
                budget.epsilon,
                budget.delta,
                spender.job,
                spender.file_sha256,
                " ".join(patients.signature),
            )
        )
    except ClinriskError as error:
        # A job can't go on without its workspace. Other runs need none, and keep their model.
        if spender.job:
            raise
        notify(f"This run's privacy budget is not in the ledger, so add it up yourself. {error}")
        return []
    if earlier:
        notify(describe_total(earlier, budget))
    return earlier
