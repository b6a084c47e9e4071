"""Each privacy step, from a model and a table to the model's next version."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd

from clinrisk.base.progress import Progress, Reporter, part_of
from clinrisk.base.record import Record
from clinrisk.data.cohort import read_cohort
from clinrisk.evaluation.metrics import compare
from clinrisk.models.predictor import Predictor
from clinrisk.privacy.anonymize import anonymize
from clinrisk.privacy.audit import FEWEST_ROWS, audit, audit_step
from clinrisk.privacy.minimize.step import minimize
from clinrisk.privacy.noise import noise_step, noised_table
from clinrisk.privacy.retrain import AFTER, BEFORE, Protect, retrain
from clinrisk.spec.card import Comparison, PrivacyRecord
from clinrisk.spec.settings import Budget
from clinrisk.training.trainer import Trainer

UNCOVERED = "This check used the real rows without noise, so it is not saved in the model file."


class Request(Record):
    step: Literal["anonymize", "minimize", "noise", "dp", "audit"]
    quasi: tuple[str, ...] = ()
    k: int = 10
    agreement: float = 0.95
    drop: tuple[str, ...] = ()
    care_markers: bool = False
    epsilon: float = 1.0
    delta: float = 1e-6
    # For an audit: the column that says "members" or "others".
    source: str = ""


@dataclass(frozen=True)
class StepOutput:
    predictor: Predictor
    released: pd.DataFrame | None = None
    # Findings that must stay with the data, since the model's guarantee doesn't cover them.
    audit: PrivacyRecord | None = None
    comparison: Comparison | None = None


@dataclass(frozen=True)
class PrivacySteps:
    predictor: Predictor
    name: str
    table: pd.DataFrame
    request: Request
    trainer: Trainer
    report: Reporter

    def run(self) -> StepOutput:
        return getattr(self, f"_{self.request.step}")()

    def _next(self, new: Predictor, how: str, released: pd.DataFrame | None = None) -> StepOutput:
        step = f"{date.today()}: from {self.name}, {how}."
        return StepOutput(new.with_card(lineage=(*self.predictor.card.lineage, step)), released)

    def _retrained(
        self, protect: Protect, protected: pd.DataFrame, step: PrivacyRecord
    ) -> Predictor:
        old, table = self.predictor, self.table
        return retrain(self.trainer, old, table, protect, protected, step, self.report)

    def _anonymize(self) -> StepOutput:
        quasi, k = self.request.quasi, self.request.k
        self.report(Progress(0.0, "anonymizing"))
        found = anonymize(self.predictor.ensemble, self.table, quasi, k)
        for message in found.warnings:
            self.trainer.notify(message)
        new = self._retrained(
            lambda rows, guide: anonymize(guide, rows, quasi, k).table, found.table, found.step
        )
        return self._next(new, f"retrained on a table anonymized to k = {k}", found.released)

    def _noise(self) -> StepOutput:
        layout, epsilon = self.predictor.layout, self.request.epsilon
        step = noise_step(layout, epsilon)
        noised = noised_table(layout, self.table, epsilon)
        new = self._retrained(lambda rows, _: noised_table(layout, rows, epsilon), noised, step)
        return self._next(new, f"retrained with noise on its numbers, at epsilon {epsilon:g}")

    def _minimize(self) -> StepOutput:
        request = self.request
        new = minimize(
            self.predictor,
            self.table,
            request.agreement,
            drop=request.drop,
            care_markers=request.care_markers,
            notify=self.trainer.notify,
            report=self.report,
        )
        return self._next(new, f"minimized at {request.agreement:.1%} agreement")

    def _dp(self) -> StepOutput:
        from clinrisk.privacy.dp import fit_private

        old, request = self.predictor, self.request
        layout, choices = old.layout, {"model": old.settings.model}
        budget = Budget.parse({"epsilon": request.epsilon, "delta": request.delta}, "the budget")
        part = part_of(self.report, 0, 0.5, "with DP-SGD")
        run = fit_private(self.trainer, self.table, old.schema, choices, budget, part)
        # Earlier steps' descriptions count rows, so the lineage starts afresh.
        how = f"{date.today()}: from {self.name}, retrained under DP-SGD."
        new, rows = run.predictor.with_card(lineage=(how,)), run.untouched
        if len(rows) < FEWEST_ROWS:
            return StepOutput(new)
        part = part_of(self.report, 0.5, 1, "without it")
        before = self.trainer.train(layout, run.fitted, choices, part)
        models = {BEFORE: before, AFTER: new.ensemble}
        audits = {name: audit(model, run.fitted, rows) for name, model in models.items()}
        predictions = new.ensemble.predict(rows.answers), before.predict(rows.answers)
        comparison = compare(rows, *predictions, new.card.outcome_mean).changed(notes=(UNCOVERED,))
        return StepOutput(new, None, audit_step(audits, UNCOVERED), comparison)

    def _audit(self) -> StepOutput:
        old = self.predictor
        self.report(Progress(0.1, "attacking"))
        cohort = read_cohort(old.layout, self.table)
        for message in cohort.warnings():
            self.trainer.notify(message)
        is_member = (self.table[self.request.source] == "members").to_numpy()[cohort.table_rows]
        found = audit(old.ensemble, cohort.rows.take(is_member), cohort.rows.take(~is_member))
        step = audit_step({self.name: found}, "No earlier step's guarantee covers these figures.")
        new = old.with_card(privacy=(*old.card.privacy, step))
        return self._next(new, "audited, and otherwise unchanged")
