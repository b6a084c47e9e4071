"""A Cox model of who is censored, so that measures can allow for drop-out that the answers explain.

Weights from such a model add noise. So it is fitted only on clear evidence, and otherwise every
row is taken to be as likely to leave as any other.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Layout
from clinrisk.outcomes.censoring import CENSORED, COMPETING, EVENT, AtHorizon
from clinrisk.outcomes.cox import PartialLikelihood

FEWEST_CENSORED = 20
# The chance of a model where censoring is independent, allowing for the number of terms tested.
FALSE_ALARM = 0.005
# Once there is a model, a term joins it from this z-score, the strongest first.
Z_TO_JOIN, MOST_TERMS = 2.0, 30
RIDGE, NEWTON_STEPS = 2.0, 8
# A smaller standard deviation of the log hazard ratios can be clear, and moves no figure.
SMALLEST_SPREAD = 0.15
# Weights are unsteady once over this share of the rows has under this chance of staying.
SLIM_SHARE, SLIM_CHANCE = 0.01, 0.05


def relative_leaving(layout: Layout, answers: Array, view: AtHorizon, patients: Array) -> Array:
    """Each row's hazard of being censored before the horizon, relative to the typical row's."""
    alike, rows = np.ones(len(answers)), len(answers)
    if view.censored.sum() < FEWEST_CENSORED:
        return alike
    weights = 1.0 if view.sampling is None else view.sampling / view.sampling.mean()
    ended = (view.outcome["cause"] != CENSORED) & (view.outcome["time"] <= view.horizon)
    censoring, ending = (
        PartialLikelihood(view.risk_sets, events, weights) for events in (view.censored, ended)
    )
    residuals, of_ending = (each(np.zeros(rows), alike)[1] for each in (censoring, ending))

    def z_score(term: Array) -> float:
        scores = np.bincount(patients, term * residuals)
        return float(abs(scores.sum()) / (np.linalg.norm(scores) or 1))

    # Drop-out may follow the overall risk, through many answers that are each too weak to show.
    strongest, overall, tested = list[tuple[float, Array]](), np.zeros(rows), 1
    for term in _terms(layout, answers):
        overall += (term @ of_ending) * term
        strongest = sorted([*strongest, (z_score(term), term)], key=lambda pair: -pair[0])
        strongest, tested = strongest[:MOST_TERMS], tested + 1
    overall /= overall.std() or 1
    strongest.append((z_score(overall), overall))
    if max(z for z, _ in strongest) < -ndtri(FALSE_ALARM / 2 / tested):
        return alike
    design = np.column_stack([term for z, term in strongest if z >= Z_TO_JOIN])
    linear = design @ _ridge_fit(censoring, design)
    outcome = view.outcome.copy()
    outcome["leaving"] = np.exp(linear - np.median(linear))
    is_useful = linear.std() >= SMALLEST_SPREAD and _is_worth_its_noise(
        replace(view, outcome=outcome)
    )
    return outcome["leaving"] if is_useful else alike


def _is_worth_its_noise(view: AtHorizon) -> bool:
    """Where a group has nearly all left, a few rows stand for it, and only a clear bias is worse.

    That happens when recent patients can't yet have reached the horizon, and the year is an answer.
    """
    if not view.is_dependent:
        return False
    if (view.chance_of_staying < SLIM_CHANCE).mean() <= SLIM_SHARE:
        return True
    plain = view.unadjusted
    adjusted = {cause: view.incidence(cause).estimate() for cause in (EVENT, COMPETING)}
    return any(not x.low <= plain.incidence(cause).value <= x.high for cause, x in adjusted.items())


def _terms(layout: Layout, answers: Array) -> Iterator[Array]:
    """Standardized: each level, each number with steps at its quartiles, and each blank."""
    for item in layout.items:
        column = answers[:, item.index].astype(np.float64)
        if (blank := np.isnan(column)).all():
            continue
        if item.categories:
            levels = range(len(item.categories) == 2, len(item.categories))
            terms = [column == level for level in levels]
        else:
            low, *quartiles, high = np.nanquantile(column, [0.005, 0.25, 0.5, 0.75, 0.995])
            terms = [np.where(blank, quartiles[1], column.clip(low, high))]
            terms += [column > quartile for quartile in np.unique(quartiles)]
        for term in (*terms, blank):
            # A score test of a handful of rows is not valid.
            if (term != np.median(term)).sum() >= FEWEST_CENSORED:
                yield (term - term.mean()) / term.std()


def _ridge_fit(likelihood: PartialLikelihood, design: Array) -> Array:
    coefficients, penalty = np.zeros(design.shape[1]), RIDGE * np.eye(design.shape[1])
    for _ in range(NEWTON_STEPS):
        _, gradients, hessian = likelihood.derivatives(design, coefficients)
        step = np.linalg.solve(hessian + penalty, -gradients.sum(axis=0) - penalty @ coefficients)
        # Far from the optimum, a full step can overshoot without bound.
        coefficients += step / max(1.0, (design @ step).std())
        if np.abs(step).max() < 0.01:
            break
    return coefficients
