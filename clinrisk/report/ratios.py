"""The odds or hazard ratios of a linear model's terms, and why its equation's ratios differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clinrisk.assessment.predictor import Predictor
from clinrisk.data.terms import Term
from clinrisk.models.forecast import ForecastEnsemble
from clinrisk.outcomes.influence import Z_95
from clinrisk.spec.card import Estimate

# In standard errors of the ordinary fit. A smaller step gets only the general explanation.
NOTABLE_STEP = 0.5


def ratio_column(predictor: Predictor) -> str:
    if not predictor.outcome_type.has_classes:
        return "difference"
    return "hazard_ratio" if predictor.is_forecast else "odds_ratio"


def ratio_name(predictor: Predictor) -> str:
    is_cause_specific = predictor.is_forecast and predictor.schema.outcome.competing
    return ("cause-specific " if is_cause_specific else "") + ratio_column(predictor).replace(
        "_", " "
    )


@dataclass(frozen=True)
class TermEffect:
    """One term's three coefficients: from an ordinary fit, that fit clipped, and the equation."""

    predictor: Predictor
    cause: int
    term: Term
    coefficient: float

    def _estimate(self, by_cause: tuple[dict[str, Estimate], ...]) -> Estimate | None:
        return by_cause[self.cause].get(self.term.name) if by_cause else None

    @property
    def ordinary(self) -> Estimate | None:
        return self._estimate(self.predictor.card.coefficients)

    @property
    def clipped(self) -> Estimate | None:
        return self._estimate(self.predictor.card.ordinary_fit.clipped)

    def ratio(self, coefficient: float) -> float:
        is_ratio = self.predictor.outcome_type.has_classes
        return float(np.exp(min(coefficient, 700))) if is_ratio else coefficient

    def shown(self, coefficient: float) -> str:
        """A ratio per small unit, such as 0.99973, gets enough digits to differ from 1."""
        is_near_one = self.predictor.outcome_type.has_classes and abs(self.coefficient) < 0.005
        return f"{self.ratio(coefficient):.{6 if is_near_one else 4}g}"

    def columns(self) -> dict[str, Any]:
        name, ordinary, clipped = ratio_column(self.predictor), self.ordinary, self.clipped
        ends = (ordinary.value, ordinary.low, ordinary.high) if ordinary else (np.nan,) * 3
        return dict(zip((name, "low", "high"), map(self.ratio, ends), strict=True)) | {
            "measure": ratio_name(self.predictor),
            "when_clipped": self.ratio(clipped.value if clipped else np.nan),
            "in_equation": self.ratio(self.coefficient),
            "note": self.reason(),
        }

    def cells(self) -> list[str]:
        interval = ""
        if ordinary := self.ordinary:
            value, low, high = map(self.shown, (ordinary.value, ordinary.low, ordinary.high))
            interval = f"{value} ({low} to {high})"
        clipped = self.shown(self.clipped.value) if self.clipped else ""
        return [interval, clipped, self.shown(self.coefficient), self.reason()]

    def reason(self) -> str:
        """The notable steps from the ordinary fit's ratio to the equation's."""
        if not (ordinary := self.ordinary):
            return ""
        fitting = _fitting_steps(self.predictor)
        steps = [(f"Clipping, {fitting}", ordinary.value, self.coefficient)]
        if clipped := self.clipped:
            steps = [
                ("Clipping the numbers", ordinary.value, clipped.value),
                (fitting.capitalize(), clipped.value, self.coefficient),
            ]
        notable = NOTABLE_STEP * (ordinary.high - ordinary.low) / (2 * Z_95)
        return " ".join(
            f"{cause}: from {self.shown(before)} to {self.shown(after)}."
            for cause, before, after in steps
            if abs(after - before) > notable
        )


def _fitting_steps(predictor: Predictor) -> str:
    steps = ["shrinkage"]
    if predictor.settings.imputer != "mean":
        steps.append("the imputer")
    last = "recalibration to other patients" if predictor.card.recalibration else "calibration"
    return f"{', '.join(steps)} and {last}"


def ratio_notes(predictor: Predictor) -> list[str]:
    """How the ordinary fit was made, as a paper's methods need it, and how the equation differs."""
    name = ratio_name(predictor)
    if not predictor.card.coefficients:
        return [
            f"This model has no ordinary fit of its own terms, so no {name} has an interval. The "
            "equation's coefficients are shrunk and calibrated, and are meant for prediction."
        ]
    is_ratio = predictor.outcome_type.has_classes
    differences = (
        f"The equation's own {name} is {'exp(coefficient)' if is_ratio else 'the coefficient'}. "
        "It is meant for prediction and has no valid interval. It differs from the ordinary fit's "
        "in two steps. First, the equation clips each number to its min and max, while the "
        "ordinary fit takes numbers as recorded, so a few extreme values can pull that fit far. "
        "The figure when clipped repeats the ordinary fit on the clipped numbers, which also moves "
        "any term that is correlated with them. The rest of the gap "
        f"is from {_fitting_steps(predictor)}: the model is fitted with a penalty to parts of the "
        "rows, and its coefficients are then rescaled by a calibration slope."
    )
    if predictor.is_forecast:
        differences += (
            " That slope varies with time. The coefficients hold its mean over the intervals, so "
            "the intervals' slopes average 1. Within an interval, exp(slope * coefficient) is a "
            "ratio of the odds of the event, which is close to a hazard ratio while the hazard is "
            "small, and further from 1 otherwise."
        )
    return [_method(predictor), differences]


def _method(predictor: Predictor) -> str:
    fit, outcome, name = (
        predictor.card.ordinary_fit,
        predictor.schema.outcome,
        ratio_name(predictor),
    )
    regression = "logistic" if predictor.outcome_type.has_classes else "least-squares"
    sentences = [
        f"Each {name} with an interval is from an ordinary, unpenalized "
        f"{'Cox' if predictor.is_forecast else regression} regression of the training rows on all "
        "the terms, with a blank as the mean. It is per unit or against the first level, and "
        "empty where the rows can't give it."
    ]
    if isinstance(predictor.ensemble, ForecastEnsemble):
        horizon = f"{predictor.ensemble.grid.ends[-1]:g} {outcome.time_unit}".strip()
        sentences.append(
            f"Tied times are handled by {fit.ties}'s method, and follow-up is censored at the "
            f"horizon, {horizon}."
        )
        if fit.has_entry:
            sentences.append("A patient is at risk only from their entry time (left truncation).")
        if outcome.competing:
            sentences.append(
                "The ratios are cause-specific: each cause's fit counts the other cause as "
                "censoring. They are not Fine and Gray's subdistribution ratios, so a ratio above "
                "1 need not mean a higher cumulative incidence."
            )
    if fit.is_weighted:
        sentences.append(
            "The fit uses the sampling weights, and its Wald intervals use robust (sandwich) "
            "standard errors, by patient. A survey's strata and clusters are not allowed for."
        )
    else:
        sentences.append("The intervals are Wald's, and are cluster-robust if patients repeat.")
    return " ".join(sentences)
