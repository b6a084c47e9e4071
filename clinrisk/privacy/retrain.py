"""Retrains a model on a protected table, and measures on real rows what the protection costs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.base.errors import counted
from clinrisk.base.progress import Reporter, part_of
from clinrisk.data.checks.cohort import trainable_cohort
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.models.ensemble import Ensemble
from clinrisk.privacy.audit import FEWEST_ROWS, audit, audit_step
from clinrisk.spec.card import PrivacyRecord, Sample
from clinrisk.training.fit import blank_counts, fit
from clinrisk.training.trainer import Trainer
from clinrisk.training.validation.cross_validation import Fold, HeldOut, cross_validate
from clinrisk.training.validation.measure import measure
from clinrisk.training.validation.scheme import validation_scheme

UNPROTECTED = "the same model without this step"
BEFORE, AFTER = "Without this step", "With it"
FROM_VALIDATION = "These are the models of the last validation run, audited with the real rows."
# Applies a privacy step to a fold's training rows, given a model fitted to only those rows.
Protect = Callable[[pd.DataFrame, Ensemble], pd.DataFrame]


def same_recipe(predictor: Predictor) -> dict[str, Any]:
    """The choices that train this model again."""
    settings = predictor.settings
    if not predictor.cohort_summary.has_cohort:
        # A federated model was trained with federated defaults, which don't suit pooled rows.
        return {"model": settings.model, "seed": settings.seed}
    return settings.model_dump(exclude=settings.unused | predictor.outcome_type.unused_settings)


def retrain(
    trainer: Trainer,
    old: Predictor,
    table: pd.DataFrame,
    protect: Protect,
    protected: pd.DataFrame,
    step: PrivacyRecord,
    report: Reporter,
) -> Predictor:
    """Train on `protected`, and on nothing else, and measure that on the real rows of `table`."""
    layout, choices = old.layout, same_recipe(old)
    cohort = trainable_cohort(layout, table)
    rows = cohort.rows
    tests = validation_scheme(rows, old.settings.seed).tests
    for message in cohort.warnings():
        trainer.notify(message)

    def train(training: Rows, fold: Fold) -> Ensemble:
        return trainer.train(layout, training, choices, fold.report, sized_for=rows)

    def validate_and_train() -> tuple[HeldOut, HeldOut, Predictor]:
        def train_protected(fold: Fold) -> Ensemble:
            real = cohort.table.iloc[cohort.table_rows[fold.training]]
            return train(read_cohort(layout, protect(real, before.models[fold.number])).rows, fold)

        part = part_of(report, 0, 0.3, "without the step")
        before = cross_validate(rows, tests, lambda f: train(rows.take(f.training), f), part)
        after = cross_validate(rows, tests, train_protected, part_of(report, 0.3, 0.6, "with it"))
        part = part_of(report, 0.6, 1, "the final model")
        # The card is measured on the real rows, so this fit needs no existing scores or sites.
        plain = old.schema.changed(compare=(), validate_by="")
        return before, after, fit(trainer, protected, plain, choices, part, warn=False).predictor

    before, after, new = trainer.run(validate_and_train)
    steps, test = [step], tests[-1]
    if test.sum() >= FEWEST_ROWS:
        models = {BEFORE: before.models[-1], AFTER: after.models[-1]}
        audits = {k: audit(m, rows.take(~test), rows.take(test)) for k, m in models.items()}
        steps.append(audit_step(audits, FROM_VALIDATION))
    measurement = measure(
        layout,
        cohort,
        after,
        Sample(source="training", population=old.schema.outcome.population, is_unseen=True),
        "Measured on real, untouched rows, by models whose training rows went through this "
        f"step without them ({counted(len(tests), 'run')}). The saved model is trained the same "
        "way on the protected table, and its cohort views come from that table.",
        others={UNPROTECTED: after.compared_with(before.predicted)},
    )
    card = new.card.for_changed_model(measurement, blanks=blank_counts(layout, rows), privacy=steps)
    return replace(new, card=card)
