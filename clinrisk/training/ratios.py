"""A linear model's unpenalized coefficients with Wald intervals, for odds and hazard ratios.

The model's own coefficients are shrunk, averaged and calibrated, so they have no valid intervals.
These are the ordinary maximum likelihood estimates for the same terms and rows. They are
fitted twice, since clipping the numbers, as the model does, can change a ratio more than shrinkage.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.data.terms import Term, terms_of
from clinrisk.outcomes.influence import Z_95
from clinrisk.spec.card import SMALLEST_GROUP, Estimate, OrdinaryFit
from clinrisk.training.linear import LinearLikelihood
from clinrisk.training.objectives import objective_of

MOST_CELLS = 30_000_000
MOST_STEPS = 30
# Keeps the Hessian invertible. A term that the data can't estimate then gets a huge variance.
JITTER = 1e-7
LARGEST_STANDARD_ERROR = 20.0


def ordinary_fits(layout: Layout, encoder: Encoder, rows: Rows) -> dict[str, Any]:
    """The card's fields for the fit to the numbers as recorded, and to the clipped numbers."""
    clipped = rows.answers.copy()
    for index in layout.numbers:
        knots = encoder.scales[index].knots
        clipped[:, index] = clipped[:, index].clip(knots[0], knots[-1])
    fit = OrdinaryFit(
        ties="Efron",
        is_weighted=rows.sampling is not None,
        has_entry=bool(layout.schema.outcome.entry),
        clipped=unpenalized_coefficients(layout, replace(rows, answers=clipped)),
    )
    return {"coefficients": unpenalized_coefficients(layout, rows), "ordinary_fit": fit}


def unpenalized_coefficients(layout: Layout, rows: Rows) -> tuple[dict[str, Estimate], ...]:
    """For each cause, by term. A term that is rare, collinear or separating is left out."""
    terms, outcome_type = terms_of(layout), rows.outcome_type
    rows = rows.sample(MOST_CELLS // len(terms), 0)
    design = np.column_stack([term.values(rows.answers) for term in terms])
    is_common = [_is_common(term, rows.answers) for term in terms]
    table = pd.DataFrame(design)
    spreads = table.std().replace(0, 1).fillna(1).to_numpy()
    # A blank stands for the population's mean, as it does in the model.
    shares = table.notna().mul(rows.population_weights, axis=0)
    means = (table * shares).sum() / shares.sum()
    design = ((table - means) / spreads).fillna(0).to_numpy()
    units = outcome_type.standardization(rows.outcome)[1] / spreads
    by_cause = []
    for likelihood in objective_of(outcome_type).linear_likelihoods(rows):
        weights, errors = _maximized(likelihood, design, rows)
        # An intercept comes last, and has no term.
        by_term = zip(terms, is_common, weights, errors, units, strict=False)
        estimates = {}
        for term, common, weight, error, unit in by_term:
            if common and error < LARGEST_STANDARD_ERROR:
                low, high = weight - Z_95 * error, weight + Z_95 * error
                estimates[term.name] = Estimate(
                    value=weight * unit, low=low * unit, high=high * unit
                )
        by_cause.append(estimates)
    return tuple(by_cause)


def _is_common(term: Term, answers: Array) -> bool:
    column = answers[:, term.item.index]
    sides = [~np.isnan(column)] if term.level is None else [column == 0, column == term.level]
    return min(side.sum() for side in sides) >= SMALLEST_GROUP


def _maximized(likelihood: LinearLikelihood, design: Array, rows: Rows) -> tuple[Array, Array]:
    """Newton's method. The standard errors are robust if patients repeat or have weights."""
    if likelihood.has_intercept:
        design = np.column_stack([design, np.ones(len(rows))])
    weights, jitter = np.zeros(design.shape[1]), JITTER * np.eye(design.shape[1])
    loss, gradients, hessian = likelihood.derivatives(design, weights)
    step = np.linalg.solve(hessian + jitter, -gradients.sum(axis=0))
    for _ in range(MOST_STEPS):
        trial = likelihood.derivatives(design, weights + step)
        if not trial[0] <= loss + 1e-9:
            step /= 4
            continue
        weights, (loss, gradients, hessian) = weights + step, trial
        step = np.linalg.solve(hessian + jitter, -gradients.sum(axis=0))
        if np.abs(step).max() < 1e-8:
            break
    inverse = np.linalg.inv(hessian + jitter)
    errors = np.sqrt(inverse.diagonal().clip(min=0))
    if rows.sampling is not None or len(np.unique(rows.patients)) < len(rows):
        influences = pd.DataFrame(gradients).groupby(rows.patients).sum().to_numpy() @ inverse
        robust = np.linalg.norm(influences, axis=0)
        return weights, np.where(errors < LARGEST_STANDARD_ERROR, robust, np.inf)
    if rows.outcome_type.is_quadratic:
        errors *= np.sqrt(2 * loss / max(1, len(rows) - len(weights)))
    return weights, errors
