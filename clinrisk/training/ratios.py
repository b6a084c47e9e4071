"""A linear model's unpenalized coefficients with Wald intervals, for odds and hazard ratios.

The model's own coefficients are shrunk, averaged and calibrated, so they have no valid intervals.
These are the ordinary maximum likelihood estimates for the same terms and rows.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Layout
from clinrisk.data.terms import Term, terms_of
from clinrisk.outcomes.influence import Z_95
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.card import SMALLEST_GROUP, Estimate
from clinrisk.training.cox import PartialLikelihood

MOST_CELLS = 30_000_000
MOST_STEPS = 30
# Keeps the Hessian invertible. A term that the data can't estimate then gets a huge variance.
JITTER = 1e-7
LARGEST_STANDARD_ERROR = 20.0
# From a design and its coefficients to the loss, each row's gradient, and the Hessian.
Derivatives = Callable[[Array, Array], tuple[float, Array, Array]]


def unpenalized_coefficients(layout: Layout, rows: Rows) -> tuple[dict[str, Estimate], ...]:
    """For each cause, by term. A term that is rare, collinear or separating is left out."""
    terms, outcome_type = terms_of(layout), rows.outcome_type
    rows = rows.sample(MOST_CELLS // len(terms), 0)
    design = np.column_stack([term.values(rows.answers) for term in terms])
    is_common = [_is_common(term, rows.answers) for term in terms]
    table = pd.DataFrame(design)
    spreads = table.std().replace(0, 1).fillna(1).to_numpy()
    design = ((table - table.mean()) / spreads).fillna(0).to_numpy()
    problems: list[Derivatives]
    shift, scale = outcome_type.standardization(rows.outcome)
    if isinstance(outcome_type, TimeToEvent):
        view = outcome_type.at_horizon(rows.outcome)
        problems = [PartialLikelihood(view, c + 1).derivatives for c in range(outcome_type.causes)]
    else:
        design = np.column_stack([design, np.ones(len(rows))])
        problems = [_glm(rows, (rows.outcome - shift) / scale)]
    found = []
    for derivatives in problems:
        weights, errors = _maximized(derivatives, design, rows)
        own = zip(terms, is_common, weights, errors, scale / spreads, strict=False)
        found.append(
            {
                term.name: Estimate(
                    value=w * unit, low=(w - Z_95 * e) * unit, high=(w + Z_95 * e) * unit
                )
                for term, common, w, e, unit in own
                if common and e < LARGEST_STANDARD_ERROR
            }
        )
    return tuple(found)


def _is_common(term: Term, answers: Array) -> bool:
    column = answers[:, term.item.index]
    sides = [~np.isnan(column)] if term.level is None else [column == 0, column == term.level]
    return min(side.sum() for side in sides) >= SMALLEST_GROUP


def _glm(rows: Rows, outcome: Array) -> Derivatives:
    def derivatives(design: Array, weights: Array) -> tuple[float, Array, Array]:
        linear = design @ weights
        gradient, curvature = rows.outcome_type.derivatives(linear, outcome)
        loss = float(rows.outcome_type.negative_log_likelihood(linear, outcome).sum())
        return loss, design * gradient[:, None], design.T * curvature @ design

    return derivatives


def _maximized(derivatives: Derivatives, design: Array, rows: Rows) -> tuple[Array, Array]:
    """Newton's method. The standard errors are cluster-robust if patients repeat."""
    weights, jitter = np.zeros(design.shape[1]), JITTER * np.eye(design.shape[1])
    loss, gradients, hessian = derivatives(design, weights)
    step = np.linalg.solve(hessian + jitter, -gradients.sum(axis=0))
    for _ in range(MOST_STEPS):
        trial = derivatives(design, weights + step)
        if not trial[0] <= loss + 1e-9:
            step /= 4
            continue
        weights, (loss, gradients, hessian) = weights + step, trial
        step = np.linalg.solve(hessian + jitter, -gradients.sum(axis=0))
        if np.abs(step).max() < 1e-8:
            break
    inverse = np.linalg.inv(hessian + jitter)
    errors = np.sqrt(inverse.diagonal().clip(min=0))
    if len(np.unique(rows.patients)) < len(rows):
        influences = pd.DataFrame(gradients).groupby(rows.patients).sum().to_numpy() @ inverse
        robust = np.linalg.norm(influences, axis=0)
        return weights, np.where(errors < LARGEST_STANDARD_ERROR, robust, np.inf)
    if rows.outcome_type.is_quadratic:
        errors *= np.sqrt(2 * loss / max(1, len(rows) - len(weights)))
    return weights, errors
