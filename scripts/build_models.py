"""Trains the shipped models from the public data in the folder that CLINRISK_DATA names.

Usage: python scripts/build_models.py [NAME]...
"""

import os
import sys
from pathlib import Path
from typing import Any

from clinrisk.api import train
from clinrisk.catalog import SHIPPED_FOLDER
from clinrisk.cli.common import warn
from clinrisk.cli.train import ProgressPrinter
from clinrisk.data.synthetic import synthetic_cohort

SYNTHETIC = "the synthetic cohort"
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    # Far longer than the default, and mostly on nearly empty forms: that is what it takes for
    # two answers to give their group's rate.
    "heart": (
        "brfss2022_train.parquet",
        {"members": 3, "heads": 2, "epochs": 14, "hidden_share": 0.85, "hidden_skew": 3},
    ),
    "melanoma": ("melanoma_denmark.dat", {}),
    "melanoma-demo": (SYNTHETIC, {}),
    # Each kind below did best in `clinrisk study compare`, of those that keep no rows.
    "survivor-depression": ("cancer_survivors.csv", {"model": "logistic"}),
    "survivor-insomnia": ("cancer_survivors.csv", {"model": "logistic"}),
    "survivor-pain": ("cancer_survivors.csv", {"model": "logistic"}),
    "survivor-anxiety": ("cancer_survivors.csv", {"model": "logistic"}),
    "breast-qol": ("breast_qol_followup.csv", {"model": "lasso"}),
}


def build(name: str) -> None:
    file, settings = RECIPES[name]
    predictor = train(
        synthetic_cohort(12_000) if file == SYNTHETIC else Path(os.environ["CLINRISK_DATA"]) / file,
        schema=name,
        notify=warn,
        progress=ProgressPrinter(),
        **settings,
    )
    predictor.save(SHIPPED_FOLDER / f"{name}.clinrisk")
    print(name, {key: round(m.value, 4) for key, m in predictor.card.evaluation.metrics.items()})


if __name__ == "__main__":
    if "CLINRISK_DATA" not in os.environ:
        sys.exit("Set CLINRISK_DATA to the folder that holds the public data.")
    for model in sys.argv[1:] or RECIPES:
        build(model)
