"""Trains the shipped models from the public data in the folder that CLINRISK_DATA names.

Usage: python scripts/build_models.py [NAME]...
"""

import os
import sys
from pathlib import Path
from typing import Any

from clinrisk.api import train
from clinrisk.base.files import QUESTIONNAIRES
from clinrisk.cli.common import warn
from clinrisk.cli.train import ProgressPrinter, save_and_report
from clinrisk.data.synthetic import synthetic_cohort
from clinrisk.privacy.steps import PrivacySteps, Request
from clinrisk.tables.read import read_table
from clinrisk.training.trainer import Trainer
from clinrisk.workspace.catalog import SHIPPED_FOLDER, load

SYNTHETIC = "the synthetic cohort"
SHORT_AGREEMENT = 0.92
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    # Far longer than the default, and mostly on nearly empty forms: that is what it takes for
    # two answers to give their group's rate.
    "heart": (
        "brfss2022_train.parquet",
        {"members": 3, "width": 24, "heads": 2, "epochs": 28, "batch_size": 512}
        | {"hidden_share": 0.85, "hidden_skew": 2, "attention_gain": 1},
    ),
    "melanoma": ("melanoma_denmark.dat", {}),
    "melanoma-demo": (SYNTHETIC, {}),
    # Each kind below did best in `clinrisk study compare`, of those that keep no rows.
    "survivor-depression": ("cancer_survivors.csv", {"model": "attentive"}),
    "survivor-insomnia": ("cancer_survivors.csv", {"model": "mlp"}),
    "survivor-pain": ("cancer_survivors.csv", {"model": "attentive"}),
    "survivor-anxiety": ("cancer_survivors.csv", {"model": "attentive"}),
    "breast-qol": ("breast_qol_followup.csv", {"model": "lasso"}),
}


def build_heart_short() -> None:
    table = read_table(Path(os.environ["CLINRISK_DATA"]) / RECIPES["heart"][0], notify=warn)
    request = Request(step="minimize", agreement=SHORT_AGREEMENT, care_markers=True)
    heart = load(SHIPPED_FOLDER / "heart.clinrisk")
    short = (
        PrivacySteps(heart, "heart", table, request, Trainer(notify=warn), ProgressPrinter())
        .run()
        .predictor
    )
    save_and_report(short, str(SHIPPED_FOLDER / "heart-short.clinrisk"))
    short.schema.save(QUESTIONNAIRES / "heart-short.toml")


def build(name: str) -> None:
    if name == "heart-short":
        build_heart_short()
        return
    file, settings = RECIPES[name]
    predictor = train(
        synthetic_cohort(12_000) if file == SYNTHETIC else Path(os.environ["CLINRISK_DATA"]) / file,
        schema=name,
        notify=warn,
        progress=ProgressPrinter(),
        **settings,
    )
    save_and_report(predictor, str(SHIPPED_FOLDER / f"{name}.clinrisk"))


if __name__ == "__main__":
    if "CLINRISK_DATA" not in os.environ:
        sys.exit("Set CLINRISK_DATA to the folder that holds the public data.")
    for model in sys.argv[1:] or [*RECIPES, "heart-short"]:
        build(model)
