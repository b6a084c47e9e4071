"""A forecast's discrete-time hazards: from a network's scores to cumulative incidence curves.

The time up to the horizon is cut into intervals. In each, a patient who is still at risk has the
event with one probability, and failing that the competing event with another. `logits` holds those
probabilities' log-odds, with shape (rows, causes, intervals). Whatever their values, the curves
never fall and the causes never sum past 1.

`counts` has shape (rows, 2, causes, intervals): the successes and the failures of those Bernoulli
trials. They are the sufficient statistics of the likelihood.
"""

from typing import Self

import numpy as np
from scipy.special import expit, logit

from clinrisk.base.arrays import Array
from clinrisk.base.record import Record
from clinrisk.data.small_counts import is_small
from clinrisk.outcomes.censoring import CENSORED, cumulative_incidence
from clinrisk.spec.card import SMALLEST_GROUP

FEWEST_INTERVALS, MOST_INTERVALS = 3, 20
EVENTS_PER_INTERVAL = 20
# A cut point is rounded up to one of at least this many round times before the horizon.
ROUND_TIMES = 40
SMALLEST_HAZARD = 1e-8
# A network gives each cause a level, and may add a trend and a curvature over time. The last two
# are scaled down, which acts as a tighter prior on them.
TERM_SCALES = (1.0, 0.6, 0.3)


class TimeGrid(Record):
    # Where each interval ends. The last end is the model's horizon.
    ends: tuple[float, ...]
    # Each interval's place among the events, from -1 to 1. Legendre polynomials of it are nearly
    # uncorrelated, so each can be fitted after the other.
    position: tuple[float, ...] = ()
    # Shape (causes, intervals): what the members' scores are added to.
    offsets: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def fitted(cls, outcome: Array, horizon: float) -> Self:
        """The cut points are a compromise between equal lengths and equal numbers of events.

        An interval ends at a recorded time that many patients share, so that whole months or years
        are never split, or else at a round time.
        """
        times = outcome["time"]
        events = np.sort(times[(outcome["cause"] != CENSORED) & (times <= horizon)])
        count = np.clip(len(events) // EVENTS_PER_INTERVAL, FEWEST_INTERVALS, MOST_INTERVALS)
        recorded = np.unique(np.r_[times[(times > 0) & (times < horizon)], horizon])
        event_share = np.searchsorted(events, recorded, side="right") / max(1, len(events))
        progress = (event_share + recorded / horizon) / 2
        chosen = np.abs(progress - np.arange(1, count)[:, None] / count).argmin(axis=1)
        ends = _pooled(_rounded_up(recorded[chosen], times, horizon), events)
        shares = np.r_[0, np.searchsorted(events, ends, side="right") / max(1, len(events))]
        return cls(ends=tuple(ends), position=tuple((shares[1:] + shares[:-1] - 1).round(2)))

    def basis(self, terms: int) -> Array:
        """Scaled Legendre polynomials, of shape (terms, intervals)."""
        return (np.polynomial.legendre.legvander(self.position, 2) * TERM_SCALES).T[:terms]

    def logits(self, scores: Array) -> Array:
        """From a network's scores, which go by term and then by cause."""
        causes = len(self.offsets)
        by_term = scores[:, None] if scores.ndim == 1 else scores
        by_term = by_term.reshape(len(scores), by_term.shape[1] // causes, causes)
        return np.array(self.offsets) + by_term.transpose(0, 2, 1) @ self.basis(by_term.shape[1])

    def counts(self, outcome: Array, causes: int) -> Array:
        """A row that enters or is censored within an interval counts for its share of it."""
        ends = np.array(self.ends)
        starts, times = np.r_[0, ends[:-1]], outcome["time"][:, None]
        within = np.searchsorted(ends, times) == np.arange(len(ends))
        within &= outcome["cause"][:, None] != CENSORED
        entered, followed = (
            ((time - starts) / (ends - starts)).clip(0, 1)
            for time in (outcome["entry"][:, None], times)
        )
        failures = (followed - entered) * ~within
        counts = np.empty((len(outcome), 2, causes, len(ends)), dtype=np.float32)
        for cause in reversed(range(causes)):
            counts[:, 0, cause] = within & (outcome["cause"][:, None] == cause + 1)
            counts[:, 1, cause] = failures
            failures = failures + counts[:, 0, cause]
        return counts

    def observed_logits(self, outcome: Array, causes: int, sampling: Array | None) -> Array:
        """The logits, of shape (causes, intervals), that give the Aalen-Johansen estimate."""
        return logits_of(cumulative_incidence(outcome, np.array(self.ends), sampling)[:causes])

    def at(self, curves: Array, times: Array) -> Array:
        """Interpolate curves from (..., intervals) to (..., times). All start at 0."""
        ends, corners = np.r_[0, self.ends], np.eye(len(self.ends) + 1)[1:]
        return curves @ np.array([np.interp(times, ends, corner) for corner in corners])


def _rounded_up(cuts: Array, times: Array, horizon: float) -> Array:
    """The ends of the intervals. A time that few patients have could identify them."""
    magnitude = 10.0 ** np.floor(np.log10(horizon / ROUND_TIMES))
    step = max(f * magnitude for f in (1, 2, 5) if f == 1 or f * magnitude <= horizon / ROUND_TIMES)
    is_shared = (times == cuts[:, None]).sum(axis=1) >= SMALLEST_GROUP
    rounded = (np.ceil((cuts / step).round(9)) * step).round(12)
    return np.unique(np.r_[np.where(is_shared, cuts, rounded).clip(max=horizon), horizon])


def _pooled(ends: Array, events: Array) -> Array:
    """Join an interval with 1 to 9 events to the next, since its baseline hazard tells their count.

    The last interval stays as it is. Joining it to the one before would spread that interval's many
    events over a quiet tail, and so understate the risk at every earlier horizon.
    """
    kept, counted = [], 0
    for end, so_far in zip(ends[:-1], np.searchsorted(events, ends, side="right"), strict=False):
        if not is_small(so_far - counted):
            kept.append(end)
            counted = so_far
    return np.r_[kept, ends[-1]]


def expected_counts(logits: Array) -> Array:
    """The counts to expect of patients who are never censored."""
    hazards = expit(logits)
    # The trials in the order that a patient meets them: each cause, within each interval.
    survived = (
        (1 - hazards).swapaxes(-1, -2).reshape(*logits.shape[:-2], np.prod(logits.shape[-2:]))
    )
    reached = np.concatenate([np.ones_like(survived[..., :1]), survived[..., :-1].cumprod(-1)], -1)
    reached = reached.reshape(hazards.swapaxes(-1, -2).shape).swapaxes(-1, -2)
    return np.stack([reached * hazards, reached * (1 - hazards)], axis=-3)


def incidence(logits: Array) -> Array:
    """Each cause's cumulative incidence at the end of each interval, in the shape of `logits`."""
    return expected_counts(logits)[..., 0, :, :].cumsum(axis=-1).clip(max=1)


def logits_of(curves: Array) -> Array:
    """The inverse of `incidence`, for curves of shape (causes, intervals)."""
    steps = np.diff(curves, prepend=0).T
    reached = 1 - (steps.cumsum().reshape(steps.shape) - steps)
    hazards = steps / reached.clip(min=SMALLEST_HAZARD)
    return logit(hazards.clip(SMALLEST_HAZARD, 1 - SMALLEST_HAZARD)).T


def hazard_derivatives(logits: Array, successes: Array, failures: Array) -> tuple[Array, Array]:
    """The negative log-likelihood's first and second derivatives by each logit."""
    hazards = expit(logits)
    expected = (successes + failures) * hazards
    return expected - successes, expected * (1 - hazards)
