"""Training under differential privacy: a federation of one site, which noises every reply."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.base.arrays import Array
from clinrisk.base.notices import Cure, Notice, stored
from clinrisk.base.progress import Reporter, silent
from clinrisk.data.checks.cohort import data_warnings, trainable_cohort
from clinrisk.data.checks.follow_up import refuse_forecast
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Layout
from clinrisk.federated.coordinator import Coordinator
from clinrisk.federated.journal import Journal
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.private_site import FIT, TEST, PrivateSite
from clinrisk.federated.site import LocalSites
from clinrisk.privacy.ledger import Spender, charge
from clinrisk.spec.card import PrivacyRecord
from clinrisk.spec.schema import Number, Schema
from clinrisk.spec.settings import Budget
from clinrisk.training.trainer import Trainer

GUESSED_SCHEMA = Notice(
    "The schema was guessed from these rows, so its levels and ranges are outside the guarantee. "
    "Write one in advance, and train with it",
    Cure("schema"),
    ".",
)
NOTES = (
    "Covered, for adding or removing any one patient: the weights, the scaling of answers, the "
    "population's figure, the calibration, and every result on this card.",
    "Left out: early stopping, checksums, counts of blanks and of rows left out, warnings, "
    "subgroups, the logistic baseline, and cohort averages of attention and importance.",
    "Not covered: the number of rows; the schema with its levels and ranges, unless it was written "
    "without looking at these rows; and any setting chosen by trying it on them.",
    "The noise and the sampling were drawn from the system, not from the seed, so they can't be "
    "rebuilt. Every further run on the same patients spends its budget again.",
)


@dataclass(frozen=True)
class PrivateRun:
    predictor: Predictor
    # The rows that DP-SGD fitted, and the test rows. The split is secret, so a check that uses them
    # must not be saved in the model file.
    fitted: Rows
    untouched: Rows


def fit_private(
    trainer: Trainer,
    table: pd.DataFrame,
    schema: Schema,
    choices: Mapping[str, Any],
    budget: Budget,
    report: Reporter = silent,
    *,
    guessed: bool = False,
    spender: Spender | None = None,
) -> PrivateRun:
    """`guessed` says that the schema came from these rows."""
    plan, caveats = FederationPlan(choices=dict(choices)), [GUESSED_SCHEMA] if guessed else []
    refuse_forecast(schema)
    plan.check(private=True)
    layout = Layout(schema)
    cohort = trainable_cohort(layout, table)
    if guessed and not np.isfinite(layout.outcome_type.limits).all():
        layout = Layout(_with_round_range(schema, cohort.outcome))
    rows = replace(cohort.rows, outcome_type=layout.outcome_type)
    # The site bins each number from its min to its max, and guessed limits lie far from the data.
    binned = Layout(_with_close_ranges(layout, rows.answers)) if guessed else layout
    site = PrivateSite(binned, rows, budget, Journal(), trainer)
    for message in [*cohort.warnings(), *data_warnings(layout, cohort), *caveats]:
        trainer.notify(message)
    predictor, state = Coordinator(layout, LocalSites({"": site}), plan).predictor(report)
    charge(schema, cohort, budget, spender or Spender(), trainer.notify)
    spent = site.spent(state)
    step = PrivacyRecord(
        kind="dp",
        title="Differential privacy (DP-SGD)",
        facts={
            "Epsilon spent": f"{spent:.3f} of {budget.epsilon:g}",
            "Delta": f"{budget.delta:g}",
            "Accounting": "Rényi, by Opacus, with Poisson sampling",
        },
        figures={"epsilon": spent, "delta": budget.delta},
        notes=(*NOTES, *map(stored, caveats)),
    )
    device = trainer.device.description
    predictor = predictor.with_card(device=device, warnings=trainer.notices, privacy=(step,))
    return PrivateRun(predictor, *(rows.take(site.parts == part) for part in (FIT, TEST)))


def _with_round_range(schema: Schema, scores: Array) -> Schema:
    low, high = _round_range(scores.min(), scores.max())
    return schema.changed(outcome=schema.outcome.changed(min=low, max=high))


def _with_close_ranges(layout: Layout, answers: Array) -> Schema:
    questions = []
    for question in layout.schema.questions:
        values = answers[:, layout.by_question[question.name][0].index].astype(float)
        ends = np.nanquantile(values, [0.001, 0.999]) if isinstance(question, Number) else (0, 0)
        if ends[0] < ends[1]:
            low, high = _round_range(*ends)
            questions.append(question.changed(min=low, max=high))
        else:
            questions.append(question)
    return layout.schema.changed(questions=questions)


def _round_range(low: float, high: float) -> tuple[float, float]:
    step = 10 ** np.floor(np.log10(high - low))
    return np.floor(low / step) * step, np.ceil(high / step) * step
