"""The one runner of studies: every arm on the same folds, then a row of results for each."""

import time
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, Notify
from clinrisk.base.progress import Progress, Reporter, silent
from clinrisk.data.checks.cohort import data_warnings
from clinrisk.data.cohort import Cohort, Rows
from clinrisk.data.layout import Layout
from clinrisk.data.split import assign_folds
from clinrisk.evaluation.thresholds import at_threshold
from clinrisk.federated.simulation import without_column
from clinrisk.spec.kinds import STUDIES
from clinrisk.spec.schema import SYNTHETIC, Schema
from clinrisk.studies.study import Arm, Options, Study, StudyContext, StudyDesign
from clinrisk.training.device import choose_device
from clinrisk.training.fit import trainable_cohort
from clinrisk.training.validation.card_fields import paired_comparison
from clinrisk.training.validation.cross_validation import HALF_BLANK, HeldOut

REPORTED = ("brier", "log_loss", "calibration_slope", "rmse", "coverage")
AT_THRESHOLD = ("accuracy", "balanced_accuracy", "macro_precision", "macro_f1")
THRESHOLD_NOTE = (
    "Accuracy, precision and F1 flag those whose risk is above the prevalence. The raw columns cut "
    "the uncalibrated output at 0.5, as the papers do. Macro recall is the balanced accuracy."
)
WINNER_NOTE = (
    "The best of many looks a little better than it is. 'behind_best' is the paired gap to it, "
    "and an interval that includes 0 means that these rows can't tell the two apart."
)


def prepare(
    kind: str, table: pd.DataFrame, schema: Schema, options: Options
) -> tuple[StudyContext, StudyDesign]:
    """Everything short of training, so that a study that can't run says so beforehand."""
    if kind not in STUDIES:
        raise ClinriskError(f"A study is one of {', '.join(STUDIES)}, got '{kind}'.")
    layout = Layout(without_column(schema, options.site))
    cohort = trainable_cohort(layout, table)
    notes = [SYNTHETIC] * schema.synthetic + cohort.warnings(quote_cells=False)
    if options.rows and options.rows < len(cohort.outcome):
        notes.append(f"A random sample of about {options.rows:,} of {len(cohort.outcome):,} rows.")
        table = table.iloc[_sampled_rows(cohort, options.rows, options.seed)]
        cohort = trainable_cohort(layout, table)
    setting = StudyContext(layout, table, cohort, options, choose_device(options.device).name)
    design: StudyDesign = getattr(import_module(f"clinrisk.studies.{STUDIES[kind][0]}"), kind)(
        setting
    )
    return setting, replace(design, notes=notes + design.notes, folds=options.folds or design.folds)


def run_study(
    kind: str,
    table: pd.DataFrame,
    schema: Schema,
    options: Options,
    *,
    notify: Notify,
    report: Reporter = silent,
) -> Study:
    setting, design = prepare(kind, table, schema, options)
    rows, binary = setting.cohort.rows, setting.layout.is_binary
    notes = [*design.notes, *data_warnings(setting.layout, setting.table, setting.cohort)]
    for note in notes:
        notify(note)
    folds = assign_folds(rows.outcome, rows.patients, design.folds, options.seed + 1)
    finished = []
    for number, arm in enumerate(design.arms):
        name = ", ".join(map(str, arm.labels.values()))

        def tell(done: float, number: int = number, name: str = name) -> None:
            report(Progress((number + done) / len(design.arms), name))

        try:
            finished.append((arm, *_cross_validate(arm, rows, folds, tell, binary=binary)))
        except ClinriskError as error:
            notes.append(f"Left out: {name}. {error}")
    if not finished:
        raise ClinriskError(notes[-1])

    metric, sign = ("auroc", 1) if binary else ("mae", -1)
    winner, best, _ = max(finished, key=lambda f: sign * f[1].evaluation().metrics[metric].value)
    return Study(
        study=kind,
        n=len(rows),
        folds=design.folds,
        labels=tuple(winner.labels),
        metric=metric,
        results=tuple(
            arm.labels | _results(held, best, metric, design.groups, extra)
            for arm, held, extra in finished
        ),
        best=winner.choices,
        notes=(*notes, *[THRESHOLD_NOTE] * binary, WINNER_NOTE),
    )


def _sampled_rows(cohort: Cohort, most: int, seed: int) -> Array:
    """Whole patients, in random order, until there are enough rows."""
    _, patient = np.unique(cohort.patients, return_inverse=True)
    rank = np.random.default_rng(seed).permutation(patient.max() + 1)[patient]
    return cohort.table_rows[rank <= np.sort(rank)[most - 1]]


def _cross_validate(
    arm: Arm, rows: Rows, folds: Array, tell: Any, *, binary: bool
) -> tuple[HeldOut, dict[str, float]]:
    held, measured, count = HeldOut(rows, binary), [], folds.max() + 1
    for fold in range(count):
        tell(fold / count)
        start = time.perf_counter()
        ensemble = arm.train(folds != fold)
        seconds = {"seconds": time.perf_counter() - start}
        held.record(ensemble, folds == fold)
        measured.append((arm.measure(ensemble, folds != fold) if arm.measure else {}) | seconds)
    return held, pd.DataFrame(measured).mean().to_dict()


def _results(
    held: HeldOut, best: HeldOut, metric: str, groups: dict[str, Array], extra: dict[str, float]
) -> dict[str, Any]:
    metrics, outcome = held.evaluation().metrics, held.rows.outcome
    pair = (best, held) if held.binary else (held, best)
    gap = paired_comparison(pair[0], pair[1].predicted).differences[metric]
    found: dict[str, Any] = {metric: metrics[metric].value}
    found |= {"low": metrics[metric].low, "high": metrics[metric].high}
    found |= {name: value for name, value in extra.items() if name != "seconds"}
    found |= {"behind_best": gap.value, "behind_low": gap.low, "behind_high": gap.high}
    for name, members in groups.items():
        own = held.evaluation(members).metrics.get(metric)
        found[f"{metric} at {name}"] = own and own.value
    found[f"half_blank_{metric}"] = held.evaluation(forms=HALF_BLANK).metrics[metric].value
    found |= {name: metrics[name].value for name in REPORTED if name in metrics}
    if held.binary:
        for prefix, risk, cut in (("", held.predicted, outcome.mean()), ("raw_", held.raw, 0.5)):
            measures = at_threshold(outcome, risk, cut)
            found |= {prefix + name: float(measures[name]) for name in AT_THRESHOLD}
    return found | {"seconds": extra["seconds"]}
