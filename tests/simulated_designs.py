"""Cohorts whose design biases a plain analysis, with the whole truth beside them."""

import numpy as np
import pandas as pd

from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.spec.schema import Choice, Number, Outcome, Schema

HORIZON = 5
QUESTIONS = [Number(name="marker"), Choice(name="frail", levels=("0", "1")), Number(name="noise")]
FORECAST = Outcome(
    column="status",
    kind="time-to-event",
    positive=["1"],
    negative=["0"],
    follow_up="years",
    follow_up_needed=HORIZON,
    time_unit="years",
)
YES_NO = Outcome(column="ill", positive=["1"], negative=["0"])


def population(rows, seed=0):
    """`risk` is the true risk of `ill`, which is the event by the horizon. Nobody is censored."""
    rng = np.random.default_rng(seed)
    marker, frail = rng.normal(size=rows).round(2), rng.integers(2, size=rows)
    rate = 0.03 * np.exp(0.7 * marker + 1.2 * frail)
    years = rng.exponential(1 / rate)
    table = pd.DataFrame(
        {"marker": marker, "frail": frail, "noise": rng.normal(size=rows).round(2)}
    )
    return table.assign(
        years=years.clip(max=2 * HORIZON).round(4),
        status=(years < 2 * HORIZON).astype(int),
        ill=(years <= HORIZON).astype(int),
        risk=-np.expm1(-HORIZON * rate),
    )


def censored(table, seed=0, frail_leave=1.0, rate=0.06, staggered=False):
    """Drop-out begins at any entry time, and `frail_leave` times as fast among the frail.

    If recruitment is `staggered`, the study also ends 2 to 8 years after each patient's entry.
    """
    rng = np.random.default_rng(seed + 1_000_000)
    leaving = table.get("entry", 0) + rng.exponential(1 / (rate * frail_leave ** table["frail"]))
    if staggered:
        leaving = np.minimum(leaving, table.get("entry", 0) + rng.uniform(2, 8, len(table)))
    stayed = table["years"] <= leaving
    return table.assign(
        years=table["years"].where(stayed, leaving), status=table["status"] * stayed
    )


def oversampled(table, seed=0):
    """Every case, half of the other frail patients, and a sixth of the rest."""
    chance = np.where(table["ill"], 1, np.where(table["frail"], 1 / 2, 1 / 6))
    drawn = np.random.default_rng(seed + 2_000_000).random(len(table)) < chance
    return table.assign(weight=1 / chance)[drawn].reset_index(drop=True)


def entering_late(table, seed=0):
    """Seven in ten would enter within four years, and are seen only if they last that long."""
    rng = np.random.default_rng(seed + 3_000_000)
    entry = rng.uniform(0, 4, len(table)).round(4) * (rng.random(len(table)) < 0.7)
    return table.assign(entry=entry).query("years > entry").reset_index(drop=True)


def schema_for(table, outcome=FORECAST):
    entry = "entry" * ("entry" in table and outcome.is_forecast)
    weight = "weight" * ("weight" in table)
    return Schema(questions=QUESTIONS, outcome=outcome.changed(entry=entry), weight=weight)


def rows_of(table, outcome=FORECAST):
    return read_cohort(Layout(schema_for(table, outcome)), table).rows
