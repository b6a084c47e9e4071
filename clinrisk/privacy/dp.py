"""Training under differential privacy: a federation of one site, which noises every reply."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.base.arrays import Array
from clinrisk.base.progress import Reporter, silent
from clinrisk.data.checks.cohort import data_warnings, trainable_cohort
from clinrisk.data.checks.design import refuse_for_sites
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Layout
from clinrisk.federated.coordinator import Coordinator
from clinrisk.federated.journal import Journal
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.private_site import FIT, TEST, PrivateSite
from clinrisk.federated.site import LocalSites
from clinrisk.privacy.ledger import Spender, charge, describe_total, refuse_spending_again
from clinrisk.privacy.public_schema import FOR_DP_SGD, require_public, schema_fact
from clinrisk.spec.card import PrivacyRecord
from clinrisk.spec.schema import Schema
from clinrisk.spec.settings import Budget
from clinrisk.training.trainer import Trainer

NOTES = (
    "Covered, for adding or removing any one patient: the weights, where each number lies, the "
    "scaling of answers, an empty form's figure, the calibration, and every result on this "
    "card.",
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
    spender: Spender,
    public_schema: bool = False,
    spend_again: bool = False,
) -> PrivateRun:
    """`public_schema` and `spend_again` are the user's confirmations."""
    plan = FederationPlan(choices=dict(choices))
    refuse_for_sites(schema)
    plan.check(private=True)
    require_public(schema, FOR_DP_SGD, confirmed=public_schema)
    layout, facts = Layout(schema), schema_fact(schema)
    cohort = trainable_cohort(layout, table)
    if schema.origin == "guessed" and not np.isfinite(layout.outcome_type.limits).all():
        layout = Layout(_with_round_range(schema, cohort.outcome))
        low, high = layout.outcome_type.limits
        guess = f"{low:g} to {high:g}, guessed from these rows without noise"
        facts["Outcome's range"] = guess
        trainer.notify(f"The outcome's range is {guess}.")
    rows = replace(cohort.rows, outcome_type=layout.outcome_type)
    site = PrivateSite(layout, rows, budget, Journal(), trainer)
    if not spend_again:
        refuse_spending_again(schema, cohort, budget, spender)
    for message in [*cohort.warnings(), *data_warnings(layout, cohort)]:
        trainer.notify(message)
    predictor, state = Coordinator(layout, LocalSites({"": site}), plan).predictor(report)
    if earlier := charge(schema, cohort, budget, spender, trainer.notify):
        # Without a confirmation, the other run ended while this run was under way.
        confirmed = " The user confirmed spending again." if spend_again else ""
        facts["Earlier runs"] = describe_total(earlier, budget) + confirmed
    spent = site.spent(state)
    step = PrivacyRecord(
        kind="dp",
        title="Differential privacy (DP-SGD)",
        facts={
            "Epsilon spent": f"{spent:.3f} of {budget.epsilon:g}",
            "Delta": f"{budget.delta:g}",
            "Accounting": "Rényi, by Opacus, with Poisson sampling",
            **facts,
        },
        figures={"epsilon": spent, "delta": budget.delta},
        notes=NOTES,
    )
    device = trainer.device.description
    predictor = predictor.with_card(device=device, warnings=trainer.notices, privacy=(step,))
    return PrivateRun(predictor, *(rows.take(site.parts == part) for part in (FIT, TEST)))


def _with_round_range(schema: Schema, scores: Array) -> Schema:
    step = 10 ** np.floor(np.log10(np.ptp(scores)))
    low, high = np.floor(scores.min() / step) * step, np.ceil(scores.max() / step) * step
    return schema.changed(outcome=schema.outcome.changed(min=low, max=high))
