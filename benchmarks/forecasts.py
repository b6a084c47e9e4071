"""Forecasts beside their peers, and their calibration and cost, written into docs/benchmarks.md.

Usage: python -m benchmarks.forecasts [peers] [targets]
The peers need `pip install --no-deps hazardous`, which would otherwise cap pandas.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

import clinrisk
from benchmarks.common import DATA, fill, markdown, measure
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ignore
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.data.hide import hidden_copy
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.layout import Layout
from clinrisk.evaluation.metrics import evaluate
from clinrisk.report.blocks import with_interval
from clinrisk.training.trainer import Trainer

NOT_ASKED = [
    "cycle",
    "survey_weight",
    "prevent_10y",
    "ada_score",
    "undiagnosed_diabetes",
    "ethnicity",
]
NHANES = SchemaHints(
    target="status",
    time="follow_up_months",
    horizon=120,
    positive=["Cardiovascular death"],
    competing=["Other death"],
    drop=NOT_ASKED,
)
BREAST = SchemaHints(target="event", time="days", horizon=1826)
MGUS = SchemaHints(
    target="status", time="months", horizon=240, positive=["progression"], competing=["death"]
)
# The training file, and the test file or else None for 5-fold cross-validation.
TABLES = {
    "NHANES, test file": ("nhanes_train.csv.gz", "nhanes_test.csv.gz", NHANES),
    "Rotterdam, on GBSG": ("breast_rotterdam.csv", "breast_gbsg.csv", BREAST),
    "Rotterdam": ("breast_rotterdam.csv", None, BREAST),
    "GBSG": ("breast_gbsg.csv", None, BREAST),
    "MGUS": ("mgus.csv", None, MGUS),
}
Learner = Callable[[Layout, Rows], Callable[[Array], Array]]


def ours(**choices: str) -> Learner:
    return lambda layout, rows: Trainer("cpu").train(layout, rows, choices).predict


def cox_with_splines(layout: Layout, rows: Rows) -> Callable[[Array], Array]:
    """lifelines' cause-specific models, on imputed medians and quadratic splines."""
    from lifelines import CoxPHFitter
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, SplineTransformer

    splines = SplineTransformer(4, 2, knots="quantile", include_bias=False)
    levels = OneHotEncoder(drop="first", sparse_output=False)
    columns = make_column_transformer((splines, layout.numbers), remainder=levels)
    design = make_pipeline(SimpleImputer(strategy="median"), columns).fit(rows.answers)
    table = pd.DataFrame(design.transform(rows.answers))
    table = table.loc[:, table.std() > 1e-6]
    fits = [
        CoxPHFitter(penalizer=1e-3).fit(
            table.assign(time=rows.outcome["time"], event=rows.outcome["cause"] == cause),
            "time",
            "event",
        )
        for cause in np.unique(rows.outcome["cause"])[1:]
    ]

    def predict(answers: Array) -> Array:
        new = pd.DataFrame(design.transform(answers))[table.columns]
        horizon = layout.schema.outcome.follow_up_needed
        total = np.array([fit.predict_cumulative_hazard(new).loc[:horizon] for fit in fits])
        steps = np.diff(total, axis=1, prepend=0)
        both = steps.sum(axis=0).clip(min=1e-300)
        return (np.exp(both - total.sum(axis=0)) * -np.expm1(-both) * steps[0] / both).sum(axis=0)

    return predict


def survival_boost(layout: Layout, rows: Rows) -> Callable[[Array], Array]:
    from hazardous import SurvivalBoost

    outcome = pd.DataFrame(
        {"event": rows.outcome["cause"].astype(int), "duration": rows.outcome["time"]}
    )
    model = SurvivalBoost(show_progressbar=False, random_state=0).fit(rows.answers, outcome)
    times = np.array([layout.schema.outcome.follow_up_needed])
    return lambda answers: model.predict_cumulative_incidence(answers, times)[:, 1, 0]


LEARNERS = {
    "attentive": ours(),
    "attentive, cross-entropy": ours(loss="cross-entropy"),
    "our Cox": ours(model="cox"),
    "Cox with splines": cox_with_splines,
    "SurvivalBoost": survival_boost,
}


def compared(training: str, test: str | None, hints: SchemaHints) -> dict[str, str]:
    table = clinrisk.read_table(DATA / training, notify=ignore)
    layout = Layout(resolve_schema(table, None, hints))
    rows = tested = read_cohort(layout, table).rows
    splits = [(rows.folds(5, 1) != fold, rows.folds(5, 1) == fold) for fold in range(5)]
    if test:
        tested = read_cohort(layout, clinrisk.read_table(DATA / test, notify=ignore)).rows
        splits = [(np.ones(len(rows), dtype=bool), np.ones(len(tested), dtype=bool))]
    cells = {}
    for name, learner in LEARNERS.items():
        risks, start = np.empty(len(tested)), time.process_time()
        for fitted, held_out in splits:
            risks[held_out] = learner(layout, rows.take(fitted))(tested.answers[held_out])
        seconds, found = (
            (time.process_time() - start) / len(splits),
            evaluate(tested, risks).metrics,
        )
        cells[name] = f"{found['auroc'].value:.3f}, {found['brier'].value:.4f}, {seconds:.0f}"
        print(training, test, name, cells[name], file=sys.stderr, flush=True)
    return cells


def peers() -> None:
    torch.set_num_threads(1)
    with threadpool_limits(1):
        rows = [{"table": name} | compared(*task) for name, task in TABLES.items()]
    fill("benchmarks.md", "forecast_peers", markdown(pd.DataFrame(rows)))


def targets() -> None:
    """NHANES through the command: its cost at three sizes, and its calibration on the test file."""
    flags = ["--target", "status", "--time", NHANES.time, "--horizon", 120]
    flags += ["--positive", *NHANES.positive, "--competing", *NHANES.competing]
    flags += [part for name in NOT_ASKED for part in ("--drop", name)]
    table, costs, results = pd.read_csv(DATA / "nhanes_train.csv.gz"), [], []
    with tempfile.TemporaryDirectory() as place:
        data, model = Path(place) / "d.csv", Path(place) / "m.clinrisk"
        for copies in (10, 1):
            pd.concat([table] * copies).drop(columns="SEQN").to_csv(data, index=False)
            seconds, memory = measure("train", data, *flags, "--out", model)
            costs.append(
                {"rows": f"{copies * len(table):,}", "seconds": round(seconds), "GB": memory}
            )
        predictor = clinrisk.load(model)
    test = clinrisk.read_table(DATA / "nhanes_test.csv.gz")
    for months in (60, 120):
        at = predictor.at(months)
        rows = read_cohort(at.layout, test).rows
        half_blank = hidden_copy(at.layout, rows.answers, 0, 0.5)
        for form, answers in (("full", rows.answers), ("half blank", half_blank)):
            found = evaluate(rows, at.expected_outcome(answers)).metrics
            values = {
                name: found[name].value for name in ("auroc", "brier", "mean_risk", "observed_rate")
            }
            slope = with_interval(found["calibration_slope"])
            results.append({"months": months, "form": form, **values, "slope": slope})
    fill("benchmarks.md", "forecast_calibration", markdown(pd.DataFrame(results), 4))
    fill("benchmarks.md", "forecast_cost", markdown(pd.DataFrame(costs[::-1]), 2))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("peers", "targets"):
        {"peers": peers, "targets": targets}[part]()
