"""Training on a GPU against the same machine's CPU: the time, and the accuracy on the test file."""

import tempfile
from pathlib import Path

import pandas as pd

import clinrisk
from benchmarks.common import DATA, markdown, measure
from clinrisk.training.device import choose_device

BRFSS = ("brfss2022_train.parquet", "brfss2022_test.parquet")
NHANES = ("nhanes_train.csv.gz", "nhanes_test.csv.gz")
# Each run's training file, test file and flags.
RUNS = {
    "BRFSS, default network": (*BRFSS, "--target HeartDisease"),
    "BRFSS, the thesis's network": (*BRFSS, "--target HeartDisease --preset paper --epochs 2"),
    "NHANES, `heart-10y`'s schema": (*NHANES, "--schema heart-10y"),
}


def run(name: str, device: str, path: Path) -> dict[str, object]:
    training, test, flags = RUNS[name]
    seconds, _ = measure(
        "train", DATA / training, *flags.split(), "--device", device, "--out", path
    )
    model = clinrisk.load(path)
    results = model.evaluate(DATA / test, notify=lambda message: None)
    return {
        "Run": name,
        # From the card, so that a fallback to the CPU would show.
        "Device": model.card.device,
        "Seconds": round(seconds),
        "AUROC": results["auroc"],
        "Calibration slope": results["calibration_slope"],
    }


if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in RUNS:
            for device in (choose_device().name, "cpu"):
                rows.append(run(name, device, Path(folder) / "model.clinrisk"))
                print(rows[-1], flush=True)
    print(markdown(pd.DataFrame(rows)))
