"""A Cox model of who is censored, which ranks the rows into strata for their weights.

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
from clinrisk.outcomes.time_to_event import NOTABLE_BIAS

FEWEST_CENSORED = 20
# The chance of a model where censoring is independent, allowing for the number of terms tested.
FALSE_ALARM = 0.005
# Once there is a model, a term joins it from this z-score, the strongest first.
Z_TO_JOIN, MOST_TERMS = 2.0, 30
RIDGE, NEWTON_STEPS = 2.0, 8
# A smaller standard deviation of the log hazard ratios can be clear, and moves no figure.
SMALLEST_SPREAD = 0.15
# No weights can stand for a group that has all left, if it is over this share of the rows.
MOST_UNFOLLOWED = 0.1
# For a rare event, a change of this share of its rate matters too.
NOTABLE_SHARE = 0.05


def with_leaving(
    layout: Layout, answers: Array, view: AtHorizon, patients: Array
) -> tuple[Array, list[str]]:
    """The view's outcomes with their `leaving`, and a warning if weights can't allow for it."""
    outcome = view.outcome.copy()
    outcome["leaving"] = _relative_leaving(layout, answers, view, patients)
    adjusted = replace(view, outcome=outcome)
    if not (adjusted.is_dependent and _changes_a_rate(adjusted, view)):
        return view.outcome, []
    if (share := adjusted.unfollowed.mean()) <= MOST_UNFOLLOWED:
        return outcome, []
    return view.outcome, [
        f"By their answers, about {share:.0%} of the patients are of a group that was never "
        "followed to the horizon, as when they were recruited late. The observed rates and the "
        "measures take them to fare like the others, and may be biased. An earlier horizon "
        "avoids that."
    ]


def _changes_a_rate(adjusted: AtHorizon, plain: AtHorizon) -> bool:
    """Whether the change is large enough to matter, and to be worth the noise of the weights."""
    for cause in (EVENT, COMPETING):
        before = plain.incidence(cause)
        change = abs(adjusted.incidence(cause).value - before.value)
        matters = change > min(NOTABLE_BIAS, NOTABLE_SHARE * before.value)
        if matters and change > np.linalg.norm(before.influence) / 2:
            return True
    return False


def _relative_leaving(layout: Layout, answers: Array, view: AtHorizon, patients: Array) -> Array:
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
    return np.exp(linear - np.median(linear)) if linear.std() >= SMALLEST_SPREAD else alike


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
