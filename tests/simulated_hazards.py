"""Cohorts with known hazards, which are constant within each year."""

import numpy as np
import pandas as pd

HORIZON = 5
FLAGS = {"time": "years", "horizon": HORIZON, "positive": "relapse", "competing": "death"}
# The drug cuts the hazard to a fifth in the first year, and does nothing from the fourth.
DRUG_EFFECT = np.array([-1.6, -1.1, -0.5, 0, 0, 0])


def hazards(table):
    """Shape (rows, causes, years)."""
    marker, drug, frail = (
        table[name].to_numpy(float)[:, None] for name in ("marker", "drug", "frail")
    )
    relapse = 0.09 * np.exp(0.6 * marker + 1.0 * frail + drug * DRUG_EFFECT)
    death = 0.04 * np.exp(0.9 * frail + 0 * DRUG_EFFECT)
    return np.stack([relapse, death], axis=1)


def true_curves(table):
    """The cumulative incidence at the end of each year to the horizon, in closed form."""
    rates = hazards(table)[..., :HORIZON]
    total = rates.sum(axis=1, keepdims=True)
    reached = np.exp(total - total.cumsum(axis=2))
    return (reached * rates / total * -np.expm1(-total)).cumsum(axis=2)


def cohort(rows, seed=0, censoring=0.15, frail_leave=1.0):
    """`frail_leave` multiplies the frail patients' rate of censoring."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "marker": rng.normal(size=rows).round(2),
            "drug": rng.integers(2, size=rows),
            "frail": rng.integers(2, size=rows),
            "noise": rng.normal(size=rows).round(2),
        }
    )
    waits = rng.exponential(1 / hazards(table))
    times = np.where(waits < 1, waits + np.arange(len(DRUG_EFFECT)), np.inf).min(axis=2)
    leaving = rng.exponential(1 / (censoring * np.where(table["frail"], frail_leave, 1)))
    times = np.column_stack([leaving.clip(max=len(DRUG_EFFECT)), times])
    status = np.array(["well", "relapse", "death"])[times.argmin(axis=1)]
    return table.assign(years=times.min(axis=1).round(3), status=status)
