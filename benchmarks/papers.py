"""The papers' tables beside ours, written between the markers of docs/papers.md.

Usage: python -m benchmarks.papers [SECTION]...
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pandas as pd
import torch

import clinrisk
from benchmarks import published
from benchmarks.common import DATA, fill, markdown
from clinrisk.base.errors import ignore
from clinrisk.data.cohort import read_cohort
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.synthetic import synthetic_cohort
from clinrisk.data.visits import VisitTask, by_patient
from clinrisk.evaluation.thresholds import at_threshold
from clinrisk.outcomes.influence import auroc
from clinrisk.spec.schema import Schema
from clinrisk.studies.runner import run_study
from clinrisk.studies.study import Options
from clinrisk.workspace.catalog import load_schema

THREE = ("logistic", "nonnegative", "attentive")
# Short, medium and long gaps from two starting points, like the paper's six tasks.
HORIZONS = ((2, 3), (2, 5), (2, 8), (4, 5), (4, 8), (7, 8))
Task = tuple[pd.DataFrame, Schema]


def shipped(file: str, schema: str) -> Task:
    return clinrisk.read_table(DATA / file, notify=ignore), load_schema(schema)


def melanoma() -> Task:
    return shipped("melanoma_denmark.dat", "melanoma")


def survivors(outcome: str) -> Task:
    return shipped("cancer_survivors.csv", f"survivor-{outcome}")


def visits(up_to: int, at: int) -> Task:
    task = VisitTask(patient="randno", visit="cycleno", score="overall", up_to=up_to, at=at)
    table = by_patient(clinrisk.read_table(DATA / "breast_qol_visits.csv", notify=ignore), task)
    return table, task.described(resolve_schema(table, None, task.directed(SchemaHints())))


def study(kind: str, task: Task, **options: Any) -> pd.DataFrame:
    return run_study(kind, *task, Options(**options), notify=ignore).table()


def thesis_melanoma() -> pd.DataFrame:
    ours = study("compare", melanoma(), models=THREE, preset="paper", folds=5)
    ours.insert(1, "their accuracy", ours["model"].map(published.MELANOMA_ACCURACY))
    return ours[["model", "their accuracy", "raw_accuracy", "balanced_accuracy", "auroc"]]


def thesis_brfss() -> pd.DataFrame:
    training = pd.read_parquet(DATA / "brfss2022_train.parquet")
    test, rows = pd.read_parquet(DATA / "brfss2022_test.parquet"), []
    for kind in THREE:
        for preset, table in (("paper", training[:20_000]), ("default", training)):
            if (kind, preset) == ("logistic", "paper"):
                continue
            model = clinrisk.train(table, "HeartDisease", model=kind, preset=preset, notify=ignore)
            cohort, ensemble = read_cohort(model.layout, test), model.ensemble
            risk, raw = ensemble.predict(cohort.answers), ensemble.raw(cohort.answers)
            fair = at_threshold(cohort.outcome, risk, model.card.outcome_mean)
            rows.append(
                {
                    **{"model": kind, "preset": preset, "rows": f"{len(table):,}"},
                    "their accuracy": published.BRFSS_ACCURACY[kind],
                    "raw_balanced_accuracy": at_threshold(cohort.outcome, raw, 0.5)[
                        "balanced_accuracy"
                    ],
                    "balanced_accuracy": fair["balanced_accuracy"],
                    "auroc": auroc(cohort.outcome, risk).value,
                }
            )
    return pd.DataFrame(rows)


def thesis_ablation() -> pd.DataFrame:
    options = {"preset": "paper", "folds": 3, "widths": (64, 128, 256, 512)}
    ours = study("ablation", melanoma(), models=["nonnegative"], **options)
    attentive = study("ablation", melanoma(), models=["attentive"], vary="width", **options)
    ours = pd.concat([attentive, ours])
    keys = zip(ours["model"], ours["setting"], strict=True)
    ours["their accuracy"] = [published.MELANOMA_ABLATION.get(key) for key in keys]
    ours["parameters"] = ours["parameters"].map("{:,.0f}".format)
    return ours[["model", "setting", "parameters", "their accuracy", "raw_accuracy", "auroc"]]


def thesis_losses() -> pd.DataFrame:
    task = shipped("brfss2022_train.parquet", "heart")
    ours = study("ablation", task, models=["nonnegative"], vary="loss", rows=20_000, folds=2)
    ours["their accuracy"] = ours["setting"].map(published.BRFSS_LOSSES)
    columns = ["setting", "their accuracy", "raw_balanced_accuracy", "balanced_accuracy", "auroc"]
    return ours.dropna(subset="their accuracy")[columns]


def qol_classifiers() -> pd.DataFrame:
    parts = []
    for outcome, theirs in published.CLASSIFIER_F1.items():
        ours = study("compare", survivors(outcome), models=["logistic", *theirs], folds=5)
        parts.append(ours.assign(outcome=outcome, **{"their F1": ours["model"].map(theirs)}))
    return pd.concat(parts)[
        ["outcome", "model", "their F1", "macro_f1", "balanced_accuracy", "auroc"]
    ]


def qol_regressors() -> pd.DataFrame:
    table = {"their 30-36, 30-120": pd.Series(published.REGRESSOR_MAE)}
    for up_to, at in HORIZONS:
        rows, schema = task = visits(up_to, at)
        errors = study("compare", task, models=list(published.REGRESSOR_MAE)).set_index("model")[
            "mae"
        ]
        carried = (rows[schema.outcome.column] - rows[schema.outcome.last_score]).abs()
        errors["last score carried forward"] = carried.mean()
        table[f"{up_to} to {at} (n {carried.count()})"] = errors
    return pd.concat(table, axis=1).rename_axis("model").reset_index()


def qol_imputation() -> pd.DataFrame:
    task = shipped("cancer_survivors.csv", "survivor-depression")
    schema = task[1].changed(outcome={"column": "phq9", "kind": "numeric"})
    ours = study("imputation", (task[0], schema), models=["lasso"], rows=1_000, folds=5)
    ours["their MAE"] = published.IMPUTER_MAE
    return ours[["imputer", "their MAE", "mae", "half_blank_mae"]]


def thesis_privacy() -> pd.DataFrame:
    table, schema = synthetic_cohort(1_200), load_schema("melanoma-demo")
    ours = study("privacy", (table, schema), folds=2)
    keys = zip(ours["model"], ours["quasi_identifiers"], ours["step"], strict=True)
    ours["their accuracy"] = [published.PRIVACY_ACCURACY.get(key) for key in keys]
    ours["items_asked"] = ours["items_asked"].map("{:.0f}".format)
    labels = ["model", "quasi_identifiers", "step"]
    return ours[[*labels, "their accuracy", "raw_accuracy", "auroc", "attack_auroc", "items_asked"]]


def qol_epsilon() -> pd.DataFrame:
    ours = study("epsilon", visits(2, 3), models=["lasso"], folds=10, public_schema=True)
    ours["their MAE"] = ours["epsilon"].map(published.NOISE_MAE)
    return ours.astype({"epsilon": str})[["epsilon", "their MAE", "mae"]]


def _federated(task: Task, metric: str) -> pd.Series:
    ours = study("federation", task, models=["mlp"], folds=3)
    ours.loc[ours["model"] == "dummy", "training"] = "dummy"
    return ours[~ours["training"].str.endswith("alone")].set_index("training")[metric]


def qol_federated_classifiers() -> pd.DataFrame:
    table = {}
    for outcome in ("depression", "pain"):
        table[f"their {outcome}"] = pd.Series(published.FEDERATED_F1[outcome])
        table[outcome] = _federated(survivors(outcome), "macro_f1")
    return pd.concat(table, axis=1).rename_axis("training").reset_index()


def qol_federated_regressors() -> pd.DataFrame:
    table = {"their 30-36, 30-120": pd.Series(published.FEDERATED_MAE)}
    table |= {f"{n} to {m}": _federated(visits(n, m), "mae") for n, m in HORIZONS if m - n != 3}
    return pd.concat(table, axis=1).rename_axis("training").reset_index()


SECTIONS: dict[str, Callable[[], pd.DataFrame]] = {
    section.__name__: section
    for section in (
        *(thesis_brfss, thesis_ablation, qol_regressors, qol_classifiers),
        *(thesis_privacy, qol_federated_classifiers, qol_federated_regressors),
        *(thesis_melanoma, thesis_losses, qol_imputation, qol_epsilon),
    )
}


def made(name: str) -> str:
    torch.set_num_threads(1)
    start, table = time.perf_counter(), SECTIONS[name]()
    print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return markdown(table.rename(columns=lambda column: column.replace("_", " ")))


if __name__ == "__main__":
    names = sys.argv[1:] or list(SECTIONS)
    with ProcessPoolExecutor(2) as pool:
        for name, text in zip(names, pool.map(made, names), strict=True):
            fill("papers.md", name, text)
