"""Retrains a model on a protected table, and measures on real rows what the protection costs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.errors import Notify, counted, ignore
from clinrisk.base.progress import Progress, Reporter, part_of
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.predictor import Predictor
from clinrisk.privacy.audit import FEWEST_ROWS, audit, audit_step
from clinrisk.spec.card import PrivacyRecord
from clinrisk.spec.settings import Settings, ineffective_settings
from clinrisk.training.device import choose_device
from clinrisk.training.fit import fit, trainable_cohort
from clinrisk.training.members import train_ensemble
from clinrisk.training.recipe import choose_settings
from clinrisk.training.validation.card_fields import held_out_card_fields, paired_comparison
from clinrisk.training.validation.cross_validation import HeldOut
from clinrisk.training.validation.scheme import validation_scheme

UNPROTECTED = "the same model without this step"
BEFORE, AFTER = "Without this step", "With it"
FROM_VALIDATION = "These are the models of the last validation run, audited with the real rows."


def same_recipe(predictor: Predictor) -> dict[str, Any]:
    """The choices that train this model again. One from aggregates had a recipe of its own."""
    settings: Settings = predictor.settings
    if not predictor.cohort_summary.has_cohort:
        return {"model": settings.model, "seed": settings.seed}
    binary = predictor.layout.is_binary
    unused = ineffective_settings(settings.model, settings.loss, settings.imputer, binary=binary)
    return settings.model_dump(exclude=unused)


@dataclass(frozen=True)
class Retraining:
    predictor: Predictor
    table: pd.DataFrame
    # Protects some of the table's rows, given a model of just those.
    protect: Callable[[pd.DataFrame, Ensemble], pd.DataFrame]

    def run(
        self,
        protected: pd.DataFrame,
        step: PrivacyRecord,
        *,
        device: str,
        notify: Notify,
        report: Reporter,
    ) -> Predictor:
        """The saved model is fitted to `protected`, and to nothing else."""
        old, layout, choices = self.predictor, self.predictor.layout, same_recipe(self.predictor)
        cohort, where = trainable_cohort(layout, self.table), choose_device(device).name
        rows, settings = cohort.rows, choose_settings(choices, layout, cohort.rows, where)
        plan = validation_scheme(rows, settings.seed, binary=layout.is_binary)
        parts = 3 * len(plan.tests) + plan.refit

        def train(used: Rows, part: int, stage: str) -> Ensemble:
            report(Progress(part / parts, stage))
            return train_ensemble(
                layout, used, settings, where, part_of(report, part, parts, stage)
            )

        held, unprotected = HeldOut(rows, layout.is_binary), np.full(len(rows), np.nan)
        for run, test in enumerate(plan.tests):
            before = train(rows.take(~test), 2 * run, f"validation {run + 1}, without the step")
            changed = self.protect(self.table.iloc[cohort.table_rows[~test]], before)
            after = train(
                read_cohort(layout, changed).rows, 2 * run + 1, f"validation {run + 1}, with it"
            )
            unprotected[test] = before.predict(rows.answers[test])
            held.record(after, test)
        steps = [step]
        if test.sum() >= FEWEST_ROWS:
            models = {BEFORE: before, AFTER: after}
            audits = {
                name: audit(own, rows.take(~test), rows.take(test)) for name, own in models.items()
            }
            steps.append(audit_step(audits, FROM_VALIDATION))

        left = parts - 2 * len(plan.tests)
        final = part_of(report, 2 * len(plan.tests) / left, parts / left, "the final model")
        for message in cohort.warnings():
            notify(message)
        new = fit(
            protected, old.schema, choices, device=device, notify=ignore, report=final
        ).predictor
        return new.with_card(
            **held_out_card_fields(layout, self.table, cohort, held),
            method="Measured on real, untouched rows, by models whose training rows went through "
            f"this step without them ({counted(len(plan.tests), 'run')}). The saved model is "
            f"trained the same "
            "way on the protected table, and its cohort views come from that table.",
            baseline=None,
            others={UNPROTECTED: paired_comparison(held, unprotected)},
            confirmations=old.card.confirmations,
            privacy=steps,
        )
