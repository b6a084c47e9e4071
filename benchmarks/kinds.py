"""Each kind through `clinrisk train` on BRFSS: time, memory, and results on part-blank forms."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import clinrisk
from clinrisk.data.cohort import read_cohort
from clinrisk.data.hide import hidden_copy
from clinrisk.evaluation.metrics import evaluate

DATA = Path(os.environ["CLINRISK_DATA"])


def measure(*arguments: object) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "clinrisk", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def blank_results(predictor: clinrisk.Predictor, table: pd.DataFrame) -> list[str]:
    cohort = read_cohort(predictor.layout, table)
    columns = []
    for blank in (0.0, 0.5, 0.8):
        risk = predictor.ensemble.predict(hidden_copy(predictor.layout, cohort.answers, 0, blank))
        metrics = evaluate(cohort.outcome, risk).metrics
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
