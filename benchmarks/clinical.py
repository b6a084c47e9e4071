"""`diabetes-screen` and `heart-10y` on the NHANES test file, written into docs/benchmarks.md."""

from collections.abc import Callable
from multiprocessing import get_context

import numpy as np
import pandas as pd
import torch

import clinrisk
from benchmarks.common import DATA, fill, markdown
from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.predictor import Predictor
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ignore
from clinrisk.data.answers import Answers
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.data.eligibility import deciding_items
from clinrisk.data.hide import hidden_copy
from clinrisk.data.layout import Item
from clinrisk.evaluation.metrics import evaluate
from clinrisk.outcomes.influence import Statistic
from clinrisk.report.blocks import with_interval
from clinrisk.spec.card import Estimate
from tests.generated_patients import patient_result

ADA_POINTS = 5
NAMES = ("diabetes-screen", "heart-10y")
TEST_FILE = DATA / "nhanes_test.csv.gz"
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


def observed_over_expected(rows: Rows, predicted: Array) -> Estimate:
    """The interval is taken on the log scale."""
    statistics = rows.outcome_type.statistics(rows.outcome, predicted, 0, None, rows.sampling)
    observed, expected = (
        Statistic(np.log(each.value), each.influence / each.value)
        for each in (statistics["observed_rate"], statistics["mean_risk"])
    )
    logs = (observed - expected).estimate(rows.patients)
    return Estimate(**{name: np.exp(value) for name, value in logs})


def calibration(name: str, horizon: float | None, test: pd.DataFrame) -> list[dict[str, object]]:
    model = clinrisk.load(name).at(horizon)
    rows, results = read_cohort(model.layout, test).rows, []
    for form, answers in forms_of(model, rows).items():
        found = evaluate(rows, model.expected_outcome(answers)).metrics
        values = {key: found[key].value for key in ("auroc", "brier", "mean_risk", "observed_rate")}
        ratio = observed_over_expected(rows, model.expected_outcome(answers))
        label = f"`{name}`" + (f", {horizon:g} months" if horizon else "")
        results.append(
            {
                "model": label,
                "form": form,
                **values,
                "observed / expected": with_interval(ratio),
                "slope": with_interval(found["calibration_slope"]),
            }
        )
    return results


def screening(model: Predictor, test: pd.DataFrame) -> pd.DataFrame:
    """The cases found and the people tested, weighted, among those who have an ADA score."""
    rows, action = (
        test.dropna(subset=["undiagnosed_diabetes", "ada_score"]),
        model.schema.outcome.action,
    )
    assert action
    risk, is_case = model.predict(rows, notify=ignore)["risk"], rows["undiagnosed_diabetes"] == 1
    by_ada = rows["ada_score"] >= ADA_POINTS
    rules = {
        "The ADA's test, at 5 points": by_ada,
        "The model, as shipped": risk >= action.threshold,
    }
    is_white = rows["ethnicity"] == "White"
    groups = {"cases found": is_case, "among White patients": is_case & is_white}
    groups |= {"among others": is_case & ~is_white, "tested": risk.notna()}
    weights = rows[model.schema.weight]
    return pd.DataFrame(
        {"rule": name}
        | {
            title: np.average(sent[among], weights=weights[among])
            for title, among in groups.items()
        }
        for name, sent in rules.items()
    )


def likely_ranges(name: str) -> list[dict[str, object]]:
    """How often a part-blank form's range holds the full form's result, and its advice is right."""
    torch.set_num_threads(1)
    model, results = clinrisk.load(name), []
    rows = read_cohort(model.layout, clinrisk.read_table(TEST_FILE)).rows
    forms = forms_of(model, rows.take(np.isnan(rows.answers).sum(axis=1) == 0))
    full = Assessment(model, Answers(forms.pop("full")))
    for form, answers in forms.items():
        partial = Assessment(model, Answers(answers))
        (low, high), risk = partial.likely_range, full.result.headline
        is_held = (low <= risk) & (risk <= high)
        result = {"model": f"`{name}`", "form": form, "patients": len(risk), "held": is_held.mean()}
        if action := partial.action:
            is_same = (partial.result.headline >= action.threshold) == (risk >= action.threshold)
            result |= {"settled": partial.settled.mean(), "right": is_same[partial.settled].mean()}
        results.append(result)
    return results


def consultation(model: Predictor, full: Array) -> tuple[int, bool, bool]:
    """How many items Ask next asks after eligibility, whether it settles, and whether rightly.

    An item that the survey lacks for this patient is counted as asked, and skipped.
    """
    row, asked = model.layout.blank()[0], set[int]()
    while True:
        patient = patient_result(model, row)
        advice, questions = patient.assessment.advice[0], patient.ask_next(asked)
        # With an unusual answer, even a range below the threshold settles nothing.
        highest = patient.assessment.likely_range[1, 0]
        is_doubted = advice and advice.doubted_answers and highest < advice.action.threshold
        if questions.can_stop or is_doubted or not questions.suggestions:
            break
        asked.add(index := questions.suggestions[0][0].index)
        row[index] = full[index]
        model.layout.derive(row[None])
    assert advice
    is_right = advice.is_above == (model.expected_outcome(full[None])[0] >= advice.action.threshold)
    return len(asked - deciding_items(model.layout)), advice.is_settled, bool(is_right)


def _consultations(answers: Array) -> list[tuple[int, bool, bool]]:
    torch.set_num_threads(1)
    model = clinrisk.load("diabetes-screen")
    return [consultation(model, full) for full in answers]


if __name__ == "__main__":
    test, screen = (
        clinrisk.read_table(TEST_FILE),
        clinrisk.load("diabetes-screen"),
    )
    models = [("diabetes-screen", None), ("heart-10y", 120), ("heart-10y", 60)]
    results = [row for name, horizon in models for row in calibration(name, horizon, test)]
    fill("benchmarks.md", "clinical_calibration", markdown(pd.DataFrame(results), 4))
    fill("benchmarks.md", "screening", markdown(screening(screen, test)))
    answers = read_cohort(screen.layout, test).answers
    with get_context("spawn").Pool(2) as pool:
        ranges = [row for rows in pool.map(likely_ranges, NAMES) for row in rows]
        fill("benchmarks.md", "likely_range", markdown(pd.DataFrame(ranges)))
        consultations = np.concatenate(pool.map(_consultations, np.array_split(answers, 2)))
    asked, settled, agreed = consultations.T
    fill(
        "benchmarks.md",
        "stopping",
        f"Over {len(asked):,} patients, it asked {asked.mean():.1f} items on average after the "
        f"eligibility questions. The advice was then settled for {settled.mean():.1%}, and was the "
        f"full form's for {agreed[settled == 1].mean():.1%} of those.",
    )
