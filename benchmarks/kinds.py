"""Each kind through `clinrisk train` on BRFSS: time, memory, and results on part-blank forms."""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import clinrisk
from benchmarks.common import DATA, measure
from clinrisk.data.cohort import read_cohort
from clinrisk.data.hide import hidden_copy
from clinrisk.evaluation.metrics import evaluate


def blank_results(predictor: clinrisk.Predictor, table: pd.DataFrame) -> list[str]:
    cohort = read_cohort(predictor.layout, table)
    columns = []
    for blank in (0.0, 0.5, 0.8):
        risk = predictor.ensemble.predict(hidden_copy(predictor.layout, cohort.answers, 0, blank))
        metrics = evaluate(cohort.rows, risk).metrics
        auroc, slope = metrics["auroc"].value, metrics["calibration_slope"].value
        columns.append(f"{auroc:.4f}, {slope:.2f}, {risk.mean():.4f}")
    return [*columns, f"{predictor.ensemble.predict(predictor.layout.blank())[0]:.4f}"]


if __name__ == "__main__":
    test = pd.read_parquet(DATA / "brfss2022_test.parquet")
    print("| Model | Seconds | GB | Full form | Half blank | Four fifths blank | Empty |")
    print("|---" * 7 + "|")
    print("| `heart` | | |", " | ".join(blank_results(clinrisk.load("heart"), test)), "|")
    for kind in sys.argv[1:] or ("attentive", "nonnegative", "logistic"):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "model.clinrisk"
            seconds, memory = measure(
                *("train", DATA / "brfss2022_train.parquet", "--target", "HeartDisease"),
                *("--model", kind, "--out", out),
            )
            results = " | ".join(blank_results(clinrisk.load(out), test))
        print(f"| {kind} | {seconds:.0f} | {memory:.1f} | {results} |", flush=True)
