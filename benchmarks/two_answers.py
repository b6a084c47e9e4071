"""How close `heart` comes to a group's observed rate when given only two answers."""

import itertools

import numpy as np
import pandas as pd

import clinrisk
from benchmarks.common import DATA
from clinrisk.data.cohort import read_cohort

SMALLEST_GROUP = 200


def two_answer_groups(predictor: clinrisk.Predictor, table: pd.DataFrame) -> pd.DataFrame:
    """For every pair of answers to choices or options: its rows, observed rate and risk."""
    layout = predictor.layout
    cohort = read_cohort(layout, table)
    answers, outcome = pd.DataFrame(cohort.answers), pd.Series(cohort.outcome)
    parts = []
    for pair in itertools.combinations(layout.choices + layout.options, 2):
        groups = outcome.groupby([answers[item] for item in pair]).agg(rows="size", observed="mean")
        groups = groups[groups["rows"] >= SMALLEST_GROUP]
        forms = layout.blank(len(groups))
        forms[:, pair] = groups.index.to_frame().to_numpy()
        parts.append(groups.assign(risk=predictor.ensemble.predict(forms)))
    return pd.concat(parts, ignore_index=True)


if __name__ == "__main__":
    test = pd.read_parquet(DATA / "brfss2022_test.parquet")
    found = two_answer_groups(clinrisk.load("heart"), test)
    errors = (found["risk"] - found["observed"]).abs()
    noise = np.sqrt(2 / np.pi * found["observed"] * (1 - found["observed"]) / found["rows"])
    print(f"{len(found):,} groups of at least {SMALLEST_GROUP} rows")
    print(f"mean gap {errors.mean():.4f} (sampling alone would give {noise.mean():.4f})")
    print(f"weighted by rows {np.average(errors, weights=found['rows']):.4f}")
    print(f"95th percentile {errors.quantile(0.95):.4f}, largest {errors.max():.4f}")
