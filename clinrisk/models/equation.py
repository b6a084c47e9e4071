"""A linear model as an equation on the answers themselves, with its calibration folded in."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch

from clinrisk.base.arrays import Array
from clinrisk.data.terms import Term, terms_of
from clinrisk.models.classical import Classical
from clinrisk.models.ensemble import Ensemble, Member
from clinrisk.models.networks.linear import LinearNetwork
from clinrisk.spec.settings import Settings


@dataclass(frozen=True)
class Equation:
    """For a full form, each cause's linear predictor is its intercept plus its terms."""

    terms: list[Term]
    # Shape (terms, 2): a number is first clipped to these limits. A level's limits are 0 and 1.
    limits: Array
    # Shapes (causes,) and (causes, terms).
    intercepts: Array
    coefficients: Array
    # For a forecast, an interval's log-odds are its offset plus its slope times the linear
    # predictor. Both have shape (causes, intervals).
    offsets: Array
    slopes: Array

    def design(self, answers: Array) -> Array:
        return np.column_stack([term.values(answers) for term in self.terms]).clip(*self.limits.T)


def has_equation(ensemble: Ensemble, settings: Settings) -> bool:
    # An imputer fills what a short form leaves out by a rule that need not be linear.
    return settings.kind.has_equation and not (ensemble.full and settings.imputer != "mean")


@dataclass(frozen=True)
class _DoublePrecision:
    """A linear member without float32's rounding, which differences of its scores would magnify."""

    member: Member

    def prepare(self, answers: Array) -> Array:
        if isinstance(self.member, Classical):
            return self.member.prepare(answers).astype(np.float64)
        features = cast(LinearNetwork, self.member).features
        return features.centred(torch.tensor(answers)).double().numpy()

    def score(self, design: Array) -> Array:
        if isinstance(self.member, Classical):
            return self.member.score(design)
        weights, bias = (part.detach().double().numpy() for part in self.member.head.parameters())
        scores = design @ weights.T + bias
        return scores[:, 0] if len(bias) == 1 else scores


def equation_of(ensemble: Ensemble) -> Equation:
    """Each coefficient is measured by moving its term from one limit to the other."""
    terms = terms_of(ensemble.layout)
    exact = cast(Any, [_DoublePrecision(member) for member in ensemble.members])
    limits = np.array([_limits(ensemble, term) for term in terms])
    forms = np.zeros((1 + len(terms), len(ensemble.layout.items)), dtype=np.float32)
    for row, (term, (low, high)) in enumerate(zip(terms, limits, strict=True), start=1):
        if term.level is None:
            forms[:, term.item.index] = low
        forms[row, term.item.index] = term.level or high
    linear, offsets, slopes = replace(ensemble, members=exact).equation_parts(forms)
    coefficients = (linear[:, 1:] - linear[:, :1]) / np.diff(limits.astype(np.float32)).ravel()
    intercepts = linear[:, 0] - coefficients @ limits[:, 0]
    return Equation(terms, limits, intercepts, coefficients, offsets, slopes)


def _limits(ensemble: Ensemble, term: Term) -> tuple[float, float]:
    if term.level is not None:
        return 0.0, 1.0
    full, index = ensemble.full, term.item.index
    scale = (
        full.encoder.scales[full.sources[index].item] if full else ensemble.encoder.scales[index]
    )
    return scale.knots[0], scale.knots[-1]
