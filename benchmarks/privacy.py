"""What each privacy step costs on BRFSS, and what ranges that are too wide cost DP-SGD."""

import os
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
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.privacy.audit import audit, audit_step
from clinrisk.spec.schema import Number, Question, Schema

TRAINING, TEST = DATA / "brfss2022_train.parquet", DATA / "brfss2022_test.parquet"
QUASI = (
    *("AgeCategory", "Sex", "RaceEthnicityCategory", "State", "Marital", "Education"),
    *("Employment", "Income", "HeightInMeters", "WeightInKilograms", "BMI"),
)
# The ranges that a clinician would declare, by file and outcome. Other numbers are left out.
RANGES: dict[tuple[str, str], dict[str, tuple[float, float]]] = {
    ("gusto.csv.gz", "day30"): {
        **{"age": (18, 110), "ste": (0, 12), "pulse": (0, 250), "sysbp": (0, 280)},
        **{"height": (130, 220), "weight": (30, 220)},
    },
    ("nhanes_train.csv.gz", "undiagnosed_diabetes"): {
        **{"age": (18, 90), "height_cm": (120, 210), "weight_kg": (25, 250)},
        **{"waist_cm": (50, 190), "systolic": (60, 270), "pulse": (30, 220)},
        **{"total_cholesterol": (50, 800), "hdl": (5, 230), "egfr": (0, 180), "uacr": (0, 25_000)},
    },
}
NOT_QUESTIONS = {"regl", "grpl", "grps", "tpa", "cycle", "status", "ada_score", "survey_weight"}
# The noise moves one run by more than the ranges do.
RUNS = 16
# The data are public, and every part trains on them more than once.
CONFIRMED: dict[str, Any] = {"public_schema": True, "spend_again": True, "notify": ignore}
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
        confirmed = ("--public-schema", "--spend-again")
        seconds, _ = measure("train", TRAINING, *flags, *confirmed, "--out", folder / kind)
        show(f"{kind} under DP-SGD, in {seconds:.0f} s", folder / kind)


def widened(schema: Schema, ranges: dict[str, tuple[float, float]], factor: int) -> Schema:
    questions: list[Question] = [q for q in schema.questions if not isinstance(q, Number)]
    for name, (low, high) in ranges.items():
        questions.append(Number(name=name, min=low, max=low + factor * (high - low)))
    return schema.changed(questions=questions)


def too_wide(folder: Path) -> None:
    """Logistic regression at epsilon 1, measured on a random quarter of each training file."""
    for (file, target), ranges in RANGES.items():
        table = pd.read_csv(DATA / file).dropna(subset=target).sample(frac=1, random_state=0)
        table = table.drop(columns=list(NOT_QUESTIONS), errors="ignore")
        test, training = table[: len(table) // 4], table[len(table) // 4 :]
        guessed = resolve_schema(training, None, SchemaHints(target=target))
        for factor in (1, 50):
            options = {"schema": widened(guessed, ranges, factor), "model": "logistic", **CONFIRMED}
            models = (clinrisk.train(training, dp_epsilon=1, **options) for _ in range(RUNS))
            aurocs = [model.evaluate(test, notify=ignore)["auroc"] for model in models]
            print(
                f"{file}, {len(training):,} rows, ranges x {factor}: AUROC {np.mean(aurocs):.4f} "
                f"({min(aurocs):.4f} to {max(aurocs):.4f})",
                flush=True,
            )


def audited(folder: Path) -> None:
    members, others = np.split(np.arange(8_000), 2)
    table, audits = pd.read_parquet(TRAINING), {}
    # Half with the event. At 9%, most rows are easy for any model, and the attack reaches 0.56.
    table = table.groupby("HeartDisease").head(4_000).sample(frac=1, random_state=0)
    for name, epsilon in (("overfitted", None), ("the same under DP-SGD", 1)):
        model = clinrisk.train(
            table.iloc[members], "HeartDisease", dp_epsilon=epsilon, **CONFIRMED, **OVERFITTED
        )
        rows = read_cohort(model.layout, table).rows
        audits[name] = audit(model.ensemble, rows.take(members), rows.take(others))
    print_step(audit_step(audits).changed(notes=()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        # These runs don't belong in the user's own ledger of privacy budgets.
        os.environ["CLINRISK_HOME"] = str(Path(place) / "workspace")
        for part in (anonymized, minimized, private, too_wide, audited):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Path(place))
