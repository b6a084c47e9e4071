"""`diabetes-screen` and `heart-10y` on the NHANES test file, written into docs/benchmarks.md."""

from collections.abc import Callable
from multiprocessing import get_context

import numpy as np
import pandas as pd
import torch

import clinrisk
from benchmarks.common import DATA, fill, markdown
from clinrisk.assessment.predictor import Predictor
from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.data.hide import hidden_copy
from clinrisk.data.layout import Item
from clinrisk.evaluation.metrics import evaluate
from clinrisk.report.blocks import with_interval
from tests.generated_patients import patient_result

ADA_POINTS = 5
FORMS: dict[str, Callable[[Item], bool]] = {
    "full": lambda item: True,
    "history only": lambda item: bool(item.categories) or item.column == "age",
    "age and sex": lambda item: item.column in ("age", "sex"),
}


def forms_of(model: Predictor, rows: Rows) -> dict[str, Array]:
    forms = {
        name: np.where(list(map(is_answered, model.layout.items)), rows.answers, np.float32(np.nan))
        for name, is_answered in FORMS.items()
    }
    return forms | {"half blank": hidden_copy(model.layout, rows.answers, 0, 0.5)}


def calibration(name: str, horizon: float | None, test: pd.DataFrame) -> list[dict[str, object]]:
    model = clinrisk.load(name).at(horizon)
    rows, results = read_cohort(model.layout, test).rows, []
    for form, answers in forms_of(model, rows).items():
        found = evaluate(rows, model.expected_outcome(answers)).metrics
        values = {key: found[key].value for key in ("auroc", "brier", "mean_risk", "observed_rate")}
        label = f"`{name}`" + (f", {horizon:g} months" if horizon else "")
        results.append(
            {
                "model": label,
                "form": form,
                **values,
                "slope": with_interval(found["calibration_slope"]),
            }
        )
    return results


def screening(model: Predictor, test: pd.DataFrame) -> pd.DataFrame:
    """The cases found and the people tested, among those who have an ADA score."""
    rows, action = (
        test.dropna(subset=["undiagnosed_diabetes", "ada_score"]),
        model.schema.outcome.action,
    )
    assert action
    risk, is_case = model.predict(rows)["risk"], rows["undiagnosed_diabetes"] == 1
    by_ada = rows["ada_score"] >= ADA_POINTS
    matching = np.sort(risk[is_case])[(~by_ada[is_case]).sum()]
    rules = {
        "The ADA's test, at 5 points": by_ada,
        "The model, at its own threshold": risk >= action.threshold,
        "The model, at the ADA's sensitivity here": risk >= matching,
    }
    return pd.DataFrame(
        {"rule": name, "cases found": sent[is_case].mean(), "tested": sent.mean()}
        for name, sent in rules.items()
    )


def consultation(model: Predictor, full: Array) -> tuple[int, bool]:
    """How many items Ask next asks before it says to stop, and whether the advice is then right.

    An item that the survey lacks for this patient is counted as asked, and the next is tried.
    """
    row, asked = model.layout.blank()[0], set[int]()
    while not (advice := patient_result(model, row).ask_next()).can_stop:
        for item, _ in advice.suggestions:
            asked.add(item.index)
            if not np.isnan(full[item.index]):
                break
        else:
            # None of the suggestions can be answered, so the clinician fills in the rest.
            return len(model.layout.asked), True
        row[item.index] = full[item.index]
        model.layout.derive(row[None])
    early, complete = (patient_result(model, each).assessment.is_above[0] for each in (row, full))
    return len(asked), bool(early == complete)


def _consultations(answers: Array) -> list[tuple[int, bool]]:
    torch.set_num_threads(1)
    model = clinrisk.load("diabetes-screen")
    return [consultation(model, full) for full in answers]


if __name__ == "__main__":
    test, screen = (
        clinrisk.read_table(DATA / "nhanes_test.csv.gz"),
        clinrisk.load("diabetes-screen"),
    )
    models = [("diabetes-screen", None), ("heart-10y", 120), ("heart-10y", 60)]
    results = [row for name, horizon in models for row in calibration(name, horizon, test)]
    fill("benchmarks.md", "clinical_calibration", markdown(pd.DataFrame(results), 4))
    fill("benchmarks.md", "screening", markdown(screening(screen, test)))
    answers = read_cohort(screen.layout, test).answers
    with get_context("spawn").Pool(2) as pool:
        asked, agreed = np.concatenate(pool.map(_consultations, np.array_split(answers, 2))).T
    fill(
        "benchmarks.md",
        "stopping",
        f"Over {len(asked):,} patients, it gave the full form's advice for {agreed.mean():.1%}, "
        f"after {asked.mean():.1f} of the {len(screen.layout.asked)} items on average.",
    )
