"""Sampling weights, delayed entry and dependent censoring, written into docs/benchmarks.md."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import clinrisk
from benchmarks.common import DATA, fill, markdown
from clinrisk.base.errors import ignore
from clinrisk.evaluation.metrics import evaluate
from tests.simulated_designs import (
    FORECAST,
    YES_NO,
    censored,
    entering_late,
    oversampled,
    population,
    rows_of,
)

RUNS, PATIENTS, TRUTH_PATIENTS = 1_000, 3_000, 3_000_000
METRICS = ("observed_rate", "auroc", "brier", "calibration_slope")
DESIGNS: dict[str, Callable[[pd.DataFrame, int], pd.DataFrame]] = {
    "weights, yes/no": oversampled,
    "weights, censored": lambda t, seed: censored(oversampled(t, seed), seed),
    "delayed entry": lambda t, seed: censored(entering_late(t, seed), seed),
    "the frail leave twice as fast": lambda t, seed: censored(t, seed, 2),
    "the frail leave 6 times as fast": lambda t, seed: censored(t, seed, 6),
    "the same, with staggered recruitment": lambda t, seed: censored(t, seed, 6, staggered=True),
    "weights, entry and that drop-out": lambda t, seed: censored(
        entering_late(oversampled(t, seed), seed), seed, 6
    ),
}
REAL = {
    "wilms_case_cohort.csv": ("rel", "edrel", 1_096, {"weight": "sampling_weight"}),
    "myeloma.csv": ("death", "futime", 1_826, {"entry": "entry"}),
}


def coverage() -> pd.DataFrame:
    whole = population(TRUTH_PATIENTS, seed=RUNS)
    truth, lines = evaluate(rows_of(whole, YES_NO), whole["risk"].to_numpy()).metrics, []
    for name, design in DESIGNS.items():
        covered = []
        for seed in range(RUNS):
            table = design(population(PATIENTS, seed), seed)
            rows = rows_of(table, YES_NO if "yes/no" in name else FORECAST)
            found = evaluate(rows, table["risk"].to_numpy()).metrics
            covered.append([found[m].low <= truth[m].value <= found[m].high for m in METRICS])
        lines.append({"design": name, **dict(zip(METRICS, np.mean(covered, axis=0), strict=True))})
    return pd.DataFrame(lines)


def empty_forms() -> pd.DataFrame:
    lines = []
    for file, (target, time, horizon, design) in REAL.items():
        options = {"time": time, "horizon": horizon, "notify": ignore, **design}
        model = clinrisk.train(DATA / file, target, **options)  # type: ignore[arg-type]
        lines.append(
            {"file": f"`{file}`", "empty form": model.expected_outcome(model.layout.blank())[0]}
        )
    return pd.DataFrame(lines)


if __name__ == "__main__":
    fill("benchmarks.md", "design_coverage", markdown(coverage()))
    fill("benchmarks.md", "design_empty_forms", markdown(empty_forms()))
