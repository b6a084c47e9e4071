"""A linear model's equation as tables: to read on the card, and to use in a spreadsheet."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from clinrisk.assessment.predictor import Predictor
from clinrisk.assessment.wording import format_of
from clinrisk.base.errors import ClinriskError
from clinrisk.data.terms import Term
from clinrisk.explain.effects import typical_form
from clinrisk.models.equation import Equation, equation_of, has_equation
from clinrisk.models.forecast import ForecastEnsemble
from clinrisk.report.blocks import Block, Folded, Heading
from clinrisk.spec.card import Estimate
from clinrisk.spec.kinds import KINDS

CAUSES = ("event", "competing")
TERMS = (
    "LP is the intercept plus each coefficient times its term. A level's term is 1 for that answer "
    "and otherwise 0, and a number is first brought within its min and max. It holds for full "
    "forms."
)
CURVE = (
    "In each interval, a cause's hazard is 1 / (1 + exp(-(coefficient + slope * LP))), with that "
    "cause's LP. Start with S = 1 and a risk of 0. For each interval in turn, add S * the event's "
    "hazard to the risk, then multiply S by (1 - hazard) for each cause."
)
UNPENALIZED = (
    "The model's coefficients are shrunk and calibrated, so they have no valid intervals. The last "
    "column is from an ordinary, unpenalized fit to the training rows, with a blank as the mean. "
    "It is per unit or against the first level, and empty where the rows can't give it."
)


def formula(predictor: Predictor) -> str:
    outcome = predictor.schema.outcome
    if outcome.is_forecast:
        return CURVE
    if outcome.case_control:
        return "The relative odds are exp(LP)."
    if predictor.outcome_type.has_classes:
        return "The risk is 1 / (1 + exp(-LP))."
    low, high = predictor.outcome_type.limits
    return "The prediction is LP" + (
        f", within {low:g} to {high:g}." if np.isfinite([low, high]).any() else "."
    )


def _ratio_name(predictor: Predictor) -> str:
    if not predictor.outcome_type.has_classes:
        return "difference"
    return "hazard_ratio" if predictor.is_forecast else "odds_ratio"


def _ratio(predictor: Predictor, cause: int, term: Term) -> list[float]:
    fitted = predictor.card.coefficients
    estimate: Estimate | None = fitted[cause].get(term.name) if fitted else None
    values = np.array([estimate.value, estimate.low, estimate.high] if estimate else [np.nan] * 3)
    return list(np.exp(values.clip(max=700)) if predictor.outcome_type.has_classes else values)


def equation_table(predictor: Predictor) -> pd.DataFrame:
    """Everything that a spreadsheet needs, at full precision. The last lines say how to use it."""
    if not has_equation(predictor.ensemble, predictor.settings):
        linear = ", ".join(name for name, kind in KINDS.items() if kind.has_equation)
        raise ClinriskError(
            f"This model ({predictor.settings.title}) has no linear equation. The kinds that do "
            f"are {linear}, except as a short form with an imputer. Its card has its effect plots."
        )
    equation, name, lines = (
        equation_of(predictor.ensemble),
        _ratio_name(predictor),
        list[dict[str, Any]](),
    )
    for number, cause in enumerate(CAUSES[: len(equation.intercepts)]):
        cause_column = {"cause": cause} if predictor.is_forecast else {}
        lines.append(
            cause_column | {"term": "intercept", "coefficient": equation.intercepts[number]}
        )
        for term, value, ends in zip(
            equation.terms, equation.coefficients[number], equation.limits, strict=True
        ):
            line = {"term": "level" if term.answer else "number", "column": term.item.column}
            limits = {} if term.answer else dict(zip(("min", "max"), ends, strict=True))
            ratio = dict(zip((name, "low", "high"), _ratio(predictor, number, term), strict=True))
            lines.append(
                cause_column | line | {"level": term.answer, "coefficient": value} | limits | ratio
            )
    lines += _interval_lines(predictor, equation)
    lines += [{"term": "note", "note": note} for note in (TERMS, formula(predictor), UNPENALIZED)]
    order = ["cause", "term", "column", "level", "coefficient", "min", "max", name, "low", "high"]
    table = pd.DataFrame(lines)
    return table[[column for column in [*order, "until", "slope", "note"] if column in table]]


def _interval_lines(predictor: Predictor, equation: Equation) -> list[dict[str, Any]]:
    if not isinstance(predictor.ensemble, ForecastEnsemble):
        return []
    return [
        {"cause": cause, "term": "interval", "until": end, "coefficient": offset, "slope": slope}
        for cause, offsets, slopes in zip(CAUSES, equation.offsets, equation.slopes, strict=False)
        for end, offset, slope in zip(predictor.ensemble.grid.ends, offsets, slopes, strict=True)
    ]


def equation_blocks(predictor: Predictor) -> list[Block]:
    if not has_equation(predictor.ensemble, predictor.settings):
        return []
    equation, form = (
        equation_of(predictor.ensemble),
        typical_form(predictor.layout, predictor.encoder),
    )
    design, blocks = equation.design(form[None])[0], list[Block]()
    for cause in range(len(equation.intercepts)):
        heading = Heading("The equation" + (" of the competing event" if cause else ""), "22")
        blocks += [heading, _readable(predictor, equation, cause, design)]
    linear = equation.intercepts + equation.coefficients @ design
    result = format_of(predictor).level(predictor.headline()(form[None])[0])
    example = (
        f"Worked example: the example column is a typical patient's terms. They give an LP of "
        f"{linear[0]:.4f}"
        + (f" ({linear[1]:.4f} for the competing event)" if len(linear) > 1 else "")
        + f", and a result of {result}."
    )
    blocks += [f"{TERMS} {formula(predictor)}", example, UNPENALIZED]
    if intervals := _interval_lines(predictor, equation):
        hazards = expit(equation.offsets + equation.slopes * linear[:, None]).ravel()
        table = pd.DataFrame(intervals).drop(columns="term").assign(**{"example's hazard": hazards})
        blocks.append(Folded("The intervals", [table.round(6).rename(columns=str.capitalize)]))
    return blocks


def _readable(
    predictor: Predictor, equation: Equation, cause: int, design: np.ndarray
) -> pd.DataFrame:
    ratio = f"{_ratio_name(predictor).replace('_', ' ').capitalize()} (95% interval)"
    intercept = f"{equation.intercepts[cause]:.6g}"
    lines = [("Intercept", "", intercept, "1", intercept, "")]
    for term, value, (low, high), example in zip(
        equation.terms, equation.coefficients[cause], equation.limits, design, strict=True
    ):
        item, ratio_and_ends = term.item, _ratio(predictor, cause, term)
        unit = getattr(item.question, "unit", "") or "unit"
        what = (
            f"{term.answer}, against {item.categories[0]}"
            if term.answer
            else f"per {unit}, {low:g} to {high:g}"
        )
        interval = (
            ""
            if np.isnan(ratio_and_ends[0])
            else "{:.4g} ({:.4g} to {:.4g})".format(*ratio_and_ends)
        )
        lines.append(
            (
                item.label,
                what,
                f"{value:.6g}",
                f"{example:.6g}",
                f"{value * example + 0:.4f}",
                interval,
            )
        )
    return pd.DataFrame(
        lines, columns=["Question", "Term", "Coefficient", "Example", "Product", ratio]
    )
