"""What `predict` and `explain` give, whether the answers came from a file or from a program."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clinrisk.assessment.evaluate import synthetic_notice
from clinrisk.base.arrays import Array
from clinrisk.data.answers import Answers
from clinrisk.data.eligibility import exclusions, unchecked
from clinrisk.data.problems import Problem, row_flags
from clinrisk.explain.shapley import explain
from clinrisk.spec.schema import SYNTHETIC

if TYPE_CHECKING:
    from clinrisk.assessment.predictor import Predictor

NOT_FOR = "not for this patient: "
NO_ANSWERS = "no usable answers: this is the population's figure"


def flagged_answers(
    predictor: "Predictor", answers: Answers, table: pd.DataFrame | None = None
) -> list[Problem]:
    """With the `table` that they were read from, numbers are quoted as it writes them."""
    unusual = [own.as_problem(answers.values, table) for own in predictor.unusual(answers.values)]
    return [*answers.flagged, *unusual]


def result_columns(
    predictor: "Predictor",
    answers: Answers,
    baseline_risk: float | None,
    table: pd.DataFrame | None = None,
) -> dict[str, Array]:
    result = predictor.result(answers.values, baseline_risk)
    answered = predictor.layout.questions_answered(answers.values)
    flags = row_flags(flagged_answers(predictor, answers, table), len(answered))
    empty = answered == 0
    flags[empty] = [f"{flag}; {NO_ANSWERS}".lstrip("; ") for flag in flags[empty]]
    reasons = exclusions(predictor.layout, answers.values)
    outside = reasons != ""
    flags[outside] = NOT_FOR + reasons[outside]
    columns = {name: np.where(outside, np.nan, own) for name, own in vars(result).items()}
    columns |= {"answered": answered, "flags": flags}
    if predictor.schema.synthetic:
        columns["note"] = np.full(len(answered), SYNTHETIC, dtype=object)
    for name in result.trailing:
        columns[name] = columns.pop(name)
    if action := predictor.schema.outcome.action:
        advice = np.where(result.headline >= action.threshold, action.above, action.below)
        columns["action"] = np.where(outside | empty, "", advice)
    return columns


def result_records(
    predictor: "Predictor", answers: Answers, baseline_risk: float | None = None
) -> list[dict[str, Any]]:
    """The same for JSON, with a record for each patient and None where there is no number."""
    columns = result_columns(predictor, answers, baseline_risk)
    if predictor.schema.eligibility:
        columns["unchecked"] = np.array(unchecked(predictor.layout, answers.values), dtype=object)
    return [
        {
            name: None if isinstance(value, float) and math.isnan(value) else value
            for name, value in zip(columns, row, strict=True)
        }
        for row in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]


def explanation_report(
    predictor: "Predictor", row: Array, flagged: list[Problem], baseline_risk: float | None
) -> dict[str, Any]:
    """`row` is one eligible patient's answers, and `flagged` their problems."""
    layout, names = predictor.layout, [question.name for question in predictor.schema.questions]
    flags = [f"{problem.question}: {problem.reasons[0]}" for problem in flagged]
    if not layout.questions_answered(row[None])[0]:
        flags.append(NO_ANSWERS)
    estimates = predictor.result(row[None], baseline_risk).point_estimates()
    found = explain(layout, predictor.headline(baseline_risk), row)
    options: dict[str, dict[str, float]] = {}
    for item in layout.items:
        if item.option:
            group = options.setdefault(item.question.name, {})
            group[item.option.name] = float(found.by_item[item.index])
    attention = None
    if predictor.has_attention:
        weights = predictor.attention(row).mean(axis=(0, 1, 2))
        attention = {"questions": names, "weights": weights.tolist()}
    return {
        **{name: float(values[0]) for name, values in estimates.items()},
        "baseline": found.baseline,
        "contributions": dict(zip(names, found.by_question(layout).tolist(), strict=True)),
        "options": options,
        "attention": attention,
        "notes": synthetic_notice(predictor.schema) + flags,
    }
