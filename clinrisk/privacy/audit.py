"""Membership inference: can a model's output tell who was in its training data?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.data.cohort import Rows
from clinrisk.data.split import assign_folds
from clinrisk.models.ensemble import Ensemble
from clinrisk.outcomes.influence import auroc
from clinrisk.spec.card import Estimate, PrivacyRecord
from clinrisk.training.trainer import Trainer

FALSE_POSITIVE_RATE = 0.01
FEWEST_ROWS = 20
FEWEST_FOR_REFERENCE = 30
MOST_ROWS = 20_000
SEED = 0
NOTES = (
    "An AUROC of 0.5 is guessing, and so is a hit rate of 1%. Passing is evidence, not proof: a "
    "stronger attack may find more, and an average can hide a few exposed patients.",
    "The attacker knows each patient's answers and outcome. If the other patients differ from the "
    "training data in any way, the attack can look better or worse than it is.",
)
UNCONFIRMED = (
    "Inconclusive. The attack found no leak, but nothing confirms that the model was trained on "
    "these members. If it wasn't, the result means nothing."
)


@dataclass(frozen=True)
class Audit:
    """The stronger of the attacks, with the AUROC of each."""

    attack: str
    auroc: Estimate
    hit_rate: Estimate
    attacks: dict[str, float]
    members: int
    others: int
    # Whether the model is known to have been trained on the members.
    confirmed: bool = True
    notes: tuple[str, ...] = ()

    def verdict(self) -> str:
        if self.auroc.low <= 0.5:
            return "The attack did no better than guessing." if self.confirmed else UNCONFIRMED
        if self.auroc.value < 0.55:
            return "The attack did slightly better than guessing."
        return "The attack can tell training patients from others: this model leaks membership."

    def as_json(self) -> dict[str, Any]:
        estimates = {"attack_auroc": self.auroc, "hit_rate": self.hit_rate}
        return {
            **{name: estimate.value for name, estimate in estimates.items()},
            "intervals": {name: [e.low, e.high] for name, e in estimates.items()},
            **{name: getattr(self, name) for name in ("attack", "attacks", "members", "others")},
            "notes": [self.verdict(), *self.notes, *NOTES],
        }


def audit(ensemble: Ensemble, members: Rows, others: Rows) -> Audit:
    if min(len(members), len(others)) < FEWEST_ROWS:
        raise ClinriskError(
            f"An audit needs {FEWEST_ROWS} members and {FEWEST_ROWS} others with a known outcome, "
            f"and far more to find a small leak. It has {len(members):,} and {len(others):,}."
        )
    members, others = members.sample(MOST_ROWS, SEED), others.sample(MOST_ROWS, SEED)
    is_member = np.repeat([1.0, 0.0], [len(members), len(others)])
    patients = np.r_[2 * members.patients, 2 * others.patients + 1]
    answers = np.r_[members.answers, others.answers]
    outcome = np.r_[members.outcome, others.outcome]
    rows = Rows(answers, outcome, patients, members.outcome_type)
    scores = {"loss": _confidence(ensemble, rows)}
    if others.effective_size >= FEWEST_FOR_REFERENCE:
        reference = _reference_confidence(ensemble, rows, is_member)
        scores["loss against a reference model"] = scores["loss"] - reference
    # Ranked within each outcome, or the attack would only be finding the commoner outcome.
    strata = rows.outcome_type.classes(rows.outcome)
    ranks = {name: _ranked(score, strata) for name, score in scores.items()}
    aurocs = {name: auroc(is_member, score).estimate(patients) for name, score in ranks.items()}
    best = max(aurocs, key=lambda name: aurocs[name].value)
    threshold = np.quantile(ranks[best][is_member == 0], 1 - FALSE_POSITIVE_RATE, method="higher")
    hits = binomtest(int((ranks[best][is_member == 1] > threshold).sum()), len(members))
    low, high = hits.proportion_ci(method="wilson")
    attacks = {name: estimate.value for name, estimate in aurocs.items()}
    hit_rate = Estimate(value=hits.statistic, low=low, high=high)
    return Audit(best, aurocs[best], hit_rate, attacks, len(members), len(others))


def _ranked(scores: Array, strata: Array) -> Array:
    grouped = pd.Series(scores).groupby(strata)
    return ((grouped.rank() - 0.5) / grouped.transform("size")).to_numpy()


def _confidence(ensemble: Ensemble, rows: Rows) -> Array:
    return rows.outcome_type.confidence(ensemble.linear(rows.answers), rows.outcome)


def _reference_confidence(ensemble: Ensemble, rows: Rows, is_member: Array) -> Array:
    """Difficulty calibration: the confidence of a reference model fitted to non-members."""
    layout, confidence = ensemble.layout, np.zeros(len(rows))
    strata = 2 * is_member + _ranked(rows.outcome_type.strata(rows.outcome), is_member)
    halves = assign_folds(strata, rows.patients, 2, SEED)
    for half in (0, 1):
        non_members = rows.take((halves != half) & (is_member == 0))
        choices = {"model": layout.outcome_type.baseline_kind, "seed": SEED}
        reference = Trainer("cpu").train(layout, non_members, choices)
        confidence[halves == half] = _confidence(reference, rows.take(halves == half))
    return confidence


def _with_interval(estimate: Estimate, spec: str) -> str:
    return f"{estimate.value:{spec}} ({estimate.low:{spec}} to {estimate.high:{spec}})"


def audit_step(audits: dict[str, Audit], *notes: str) -> PrivacyRecord:
    """One or more audits side by side. The verdict is that of the last."""
    last = list(audits.values())[-1]
    return PrivacyRecord(
        kind="audit",
        title="Membership audit",
        facts={
            "Finding": last.verdict(),
            "Rows": f"{last.members:,} members, {last.others:,} others",
        },
        figures={"attack_auroc": last.auroc.value, "hit_rate": last.hit_rate.value},
        table=tuple(
            {
                "Model": name,
                "Attack AUROC (95% interval)": _with_interval(result.auroc, ".3f"),
                "Hit rate at 1% false alarms": _with_interval(result.hit_rate, ".1%"),
            }
            for name, result in audits.items()
        ),
        notes=(*last.notes, *notes, *NOTES),
    )
