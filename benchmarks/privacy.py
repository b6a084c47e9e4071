"""What each privacy step costs on BRFSS, through the commands, measured on the test file."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import clinrisk
from benchmarks.common import DATA, measure
from clinrisk.base.errors import ignore
from clinrisk.cli.train import print_step
from clinrisk.data.cohort import read_cohort
from clinrisk.privacy.audit import audit, audit_step

TRAINING, TEST = DATA / "brfss2022_train.parquet", DATA / "brfss2022_test.parquet"
QUASI = (
    *("AgeCategory", "Sex", "RaceEthnicityCategory", "State", "Marital", "Education"),
    *("Employment", "Income", "HeightInMeters", "WeightInKilograms", "BMI"),
)
OVERFITTED: dict[str, Any] = {
    "model": "mlp",
    "members": 1,
    "epochs": 40,
    "learning_rate": 0.005,
    "dropout": 0,
    "hidden_share": 0,
    "early_stopping": False,
}


def show(title: str, model: Path | str) -> None:
    predictor = clinrisk.load(model)
    found = predictor.evaluate(pd.read_parquet(TEST), notify=ignore)
    figures = (f"{name} {found[name]:.4f}" for name in ("auroc", "calibration_slope", "mean_risk"))
    print(f"\n== {title}: {len(predictor.layout.asked)} items", *figures, sep=", ", flush=True)
    for step in predictor.card.privacy:
        print_step(step.changed(notes=()))


def anonymized(folder: Path) -> None:
    before, after = folder / "before", folder / "after"
    measure("train", TRAINING, "--target", "HeartDisease", "--out", before)
    show("no step", before)
    seconds, _ = measure(
        "anonymize",
        before,
        TRAINING,
        "--qi",
        *QUASI,
        "-k",
        50,
        "--out",
        folder / "a.csv",
        "--model-out",
        after,
    )
    show(f"k = 50, in {seconds:.0f} s", after)


def minimized(folder: Path) -> None:
    show("heart-short", "heart-short")


def private(folder: Path) -> None:
    for kind in ("attentive", "nonnegative", "logistic"):
        flags = ("--target", "HeartDisease", "--model", kind, "--dp-epsilon", 1)
        seconds, _ = measure("train", TRAINING, *flags, "--out", folder / kind)
        show(f"{kind} under DP-SGD, in {seconds:.0f} s", folder / kind)


def audited(folder: Path) -> None:
    members, others = np.split(np.arange(8_000), 2)
    table, audits = pd.read_parquet(TRAINING), {}
    # Half with the event. At 9%, most rows are easy for any model, and the attack reaches 0.56.
    table = table.groupby("HeartDisease").head(4_000).sample(frac=1, random_state=0)
    for name, epsilon in (("overfitted", None), ("the same under DP-SGD", 1)):
        model = clinrisk.train(
            table.iloc[members], "HeartDisease", dp_epsilon=epsilon, notify=ignore, **OVERFITTED
        )
        rows = read_cohort(model.layout, table).rows
        audits[name] = audit(model.ensemble, rows.take(members), rows.take(others))
    print_step(audit_step(audits).changed(notes=()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        for part in (anonymized, minimized, private, audited):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Path(place))
