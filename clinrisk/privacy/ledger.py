"""Adds up the privacy budgets that runs have spent on the same patients.

The sums are basic composition: epsilons add, and so do deltas. That holds for any runs, and is an
upper bound for a patient who was in all of them.
"""

import hashlib
import time
from dataclasses import dataclass

import numpy as np

from clinrisk.base.errors import ClinriskError, Notify, counted
from clinrisk.data.cohort import Cohort
from clinrisk.data.fingerprints import Fingerprints
from clinrisk.spec.schema import Schema
from clinrisk.spec.settings import Budget
from clinrisk.training.validation.overlap import match
from clinrisk.workspace import models
from clinrisk.workspace.budgets import Spending, add_spending, all_spending
from clinrisk.workspace.database import workspace_key


@dataclass(frozen=True)
class Spender:
    """What the ledger calls a run. Only a job has a number and a file."""

    title: str = "DP-SGD, from Python or the command line"
    job: int | None = None
    file_sha256: str = ""


@dataclass(frozen=True)
class Patients:
    """A data set, as the ledger recognizes it."""

    fingerprints: Fingerprints
    file_sha256: str = ""

    @classmethod
    def of(cls, schema: Schema, cohort: Cohort, file_sha256: str = "") -> "Patients":
        return cls(Fingerprints.of(schema, cohort, workspace_key("fingerprints")), file_sha256)

    @property
    def digest(self) -> str:
        """The same for the same answers, in any order and from any format of file."""
        return hashlib.sha256(np.sort(self.fingerprints.answers).tobytes()).hexdigest()

    def earlier_runs(self) -> list[tuple[Spending, int]]:
        """Each run that used some of these patients, with how many."""
        digest = self.digest
        shared = [(run, self._shared_with(run, digest)) for run in all_spending()]
        return [(run, count) for run, count in shared if count]

    def _shared_with(self, run: Spending, digest: str) -> int:
        if run.rows_digest == digest or run.file_sha256 == self.file_sha256 != "":
            return len(self.fingerprints.answers)
        if split := run.job and models.job_split(run.job):
            return int(match(self.fingerprints, Fingerprints.from_bytes(split)).seen.sum())
        return 0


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


def charge(
    schema: Schema, cohort: Cohort, budget: Budget, spender: Spender, notify: Notify
) -> None:
    """Enter a run in the ledger, and give the total if it isn't the first on these patients."""
    try:
        patients = Patients.of(schema, cohort, spender.file_sha256)
        earlier = [run for run, _ in patients.earlier_runs()]
        add_spending(
            Spending(
                time.time(),
                spender.title,
                budget.epsilon,
                budget.delta,
                spender.job,
                spender.file_sha256,
                patients.digest,
            )
        )
    except ClinriskError as error:
        # A job can't go on without its workspace. Other runs need none, and keep their model.
        if spender.job:
            raise
        notify(f"This run's privacy budget is not in the ledger, so add it up yourself. {error}")
    else:
        if earlier:
            notify(describe_total(earlier, budget))
