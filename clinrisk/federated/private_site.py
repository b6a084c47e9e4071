"""A site whose every reply is differentially private, whatever the coordinator asks.

A secret random split assigns each row to fitting, calibration or testing. The summary uses all
rows, and then each part spends the rest of the budget (parallel composition). Fitting uses DP-SGD,
and every other reply the Gaussian mechanism.
"""

import math
import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Item, Layout
from clinrisk.federated.distribution import Distribution
from clinrisk.federated.journal import Journal
from clinrisk.federated.site import Site
from clinrisk.federated.state import State, weights_of
from clinrisk.models.calibration import KNOTS, CalibrationSample
from clinrisk.spec.schema import Number
from clinrisk.spec.settings import Budget
from clinrisk.training.calibrate import HeldOutFold, blank_sample, errors_by_knot, sample_of
from clinrisk.training.neural import dp_sgd, loop
from clinrisk.training.trainer import Trainer

FIT, CALIBRATE, TEST = range(3)
# Each of the summary's two releases gets this many times the noise that would spend everything.
SUMMARY_NOISE = 4.0
ANSWERED_EDGES = np.array([0.0, 0.06, 0.2, 0.45, 0.75, 1.0])
# The L2 sensitivity of a cell's count, its outcome, and half of each of its two offsets.
CELL_SENSITIVITY = math.sqrt(2.5)


def check_private(layout: Layout, rows: Rows, budget: Budget) -> None:
    problems, outcome = [], layout.schema.outcome
    if len(np.unique(rows.patients)) < len(rows):
        problems.append(
            "Some patients have several rows, and the guarantee is for one row, so it wouldn't "
            "hold for them. Keep one row for each patient."
        )
    numbers = [question for question in layout.schema.questions if isinstance(question, Number)]
    open_ended = [] if np.isfinite(layout.outcome_type.limits).all() else [outcome.column]
    if open_ended := open_ended + [q.name for q in numbers if None in (q.min, q.max)]:
        problems.append(
            f"The noise is scaled by ranges declared in advance. Give {listing(open_ended, 50)} "
            "a min and a max in the schema."
        )
    if budget.delta >= 1 / len(rows):
        problems.append(
            f"A delta of {budget.delta:g} would allow whole rows to be published. Choose one "
            f"well under 1 / {len(rows):,}."
        )
    if problems:
        raise ClinriskError(" ".join(problems))


class PrivateSite(Site):
    """`ledger` keeps each noisy reply. Asked again, the site repeats it and spends nothing."""

    def __init__(
        self, layout: Layout, rows: Rows, budget: Budget, ledger: Journal, trainer: Trainer
    ) -> None:
        check_private(layout, rows, budget)
        super().__init__(layout, rows, trainer)
        self.budget, self.ledger = budget, ledger
        if ledger.once("terms", self._terms) != self._terms():
            raise ClinriskError(
                "This site began the run with another budget or other rows. Join as before, or "
                "start a new run, which spends a budget of its own."
            )
        held_out = 0.08 if len(rows) >= 50_000 else 0.15
        self.shares = (1 - 2 * held_out, held_out, held_out)
        seed = int(ledger.once("split", lambda: secrets.token_hex(32)), 16)
        self.parts = np.random.default_rng(seed).choice(3, len(rows), p=self.shares)
        self.summary = (SUMMARY_NOISE * dp_sgd.noise_for(budget, 1.0, 1), 1.0, 2)
        # How many releases each held-out part makes.
        outcome_type = layout.outcome_type
        self.releases = {CALIBRATE: 2 + outcome_type.has_interval, TEST: outcome_type.site_releases}

    def _terms(self) -> dict[str, Any]:
        return {"rows": len(self.rows), "budget": self.budget.model_dump()}

    def describe(self) -> dict[str, Any]:
        return self._terms() | {"test_noise": self._noise(TEST)}

    def spent(self, state: State) -> float:
        held_out = [(self._noise(part), 1.0, count) for part, count in self.releases.items()]
        parts, delta = [self._sgd_releases(state), *held_out], self.budget.delta
        return max(dp_sgd.epsilon_spent([self.summary, part], delta) for part in parts)

    def summarize(self) -> dict[str, Any]:
        layout, outcome_type, noise = self.layout, self.layout.outcome_type, self.summary[0]

        def histogram(values: Array, levels: int, limits: Any, noise: float) -> dict[str, Any]:
            grid = np.arange(levels) if levels else _midpoints(limits, self._bins(1.0, noise))
            return _noised(values, grid, noise)

        def of_item(item: Item) -> dict[str, Any]:
            question, shared = item.question, noise * math.sqrt(len(layout.items))
            limits = (question.min, question.max) if isinstance(question, Number) else ()
            return histogram(self.rows.answers[:, item.index], len(item.categories), limits, shared)

        classes = 2 if outcome_type.has_classes else 0
        return self.ledger.once(
            "summary",
            lambda: {
                "items": [of_item(item) for item in layout.items],
                "outcome": histogram(self.rows.outcome, classes, outcome_type.limits, noise),
            },
        )

    def train(self, state: State, round: int) -> list[str]:
        settings, (stages, rounds, steps) = state.settings, self._schedule(state)
        agreed = state.stage < stages and round in range(rounds)
        if settings.positive_share or len(state.weights) != 1 or not agreed:
            raise ClinriskError(
                "This site's budget covers one network, for the rounds first agreed."
            )
        noise, rate, _ = self._sgd_releases(state)

        def descend() -> list[str]:
            device = self.trainer.device.name
            network = self._loaded(state)[0].to(device)
            network.seed_dropout(secrets.randbits(63))
            rows, expected = self._part(FIT), rate * self.shares[FIT] * len(self.rows)
            optimizer = loop.make_optimizer(network, settings)
            batches = dp_sgd.poisson_batches(self.layout, rows, settings, rate, steps, device)
            loss = dp_sgd.allowing_no_rows(self._loss(state))
            rates = loop.learning_rates(settings, steps, round, rounds)
            with dp_sgd.made_private(network, optimizer, noise, expected) as noisy:
                list(loop.take_steps(network, batches, noisy, loss, rates))
            return [weights_of(network)]

        entry = f"round-{state.stage}-{int(round)}"
        return self.ledger.once(entry, lambda: self.trainer.run(descend))

    def loss(self, state: State) -> list[tuple[float, int]]:
        return [(0.0, 0) for _ in state.weights]

    def errors(self, state: State) -> list[dict[str, Any]]:
        if not self.layout.outcome_type.has_interval:
            raise ClinriskError("This outcome has no prediction interval.")
        noise, ensemble = self._noise(CALIBRATE) * math.sqrt(len(KNOTS)), self._ensemble(state)
        bins = self._bins(self.shares[CALIBRATE], noise)
        grid = _midpoints((0, 3 * state.distortion.scale), bins)
        folds, seed = [HeldOutFold(ensemble, self._part(CALIBRATE))], secrets.randbits(62)

        def histograms() -> list[dict[str, Any]]:
            return [_noised(e, grid, noise) for e in errors_by_knot(ensemble, folds, seed, None)]

        return self.ledger.once("errors", histograms)

    def results(self, states: list[dict[str, Any]]) -> dict[str, Any]:
        state, noise = State.parse(states[0], "the request"), self._noise(TEST)
        span = state.calibration.apply(np.array(state.span), np.ones(2))
        span = self.layout.outcome_type.site_value_range(span, state.distortion.scale)
        # Bins of about equal counts. In an empty one, the noise would pass for patients.
        bins = min(24, self._bins(self.shares[TEST], noise) // 2 * 2)
        grid = span.mean() + np.ptp(span) / 6 * ndtri(_midpoints((0, 1), bins))
        return self.ledger.once(
            "results",
            lambda: {n: _noised(v, grid, noise) for n, v in self._test_values(state).items()},
        )

    def _part(self, part: int) -> Rows:
        return self.rows.take(self.parts == part)

    def _tested(self, state: State) -> Array:
        return self.parts == TEST

    def _noise(self, part: int) -> float:
        return dp_sgd.noise_for(self.budget, 1.0, self.releases[part], self.summary)

    def _bins(self, share: float, noise: float) -> int:
        return int(np.clip(share * len(self.rows) / (15 * noise), 6, 40))

    def _schedule(self, state: State) -> list[int]:
        """How many stages, rounds a stage, and steps a round. The first request fixes them."""
        steps = math.ceil(self.shares[FIT] * len(self.rows) / state.settings.batch_size)
        return self.ledger.once("plan", lambda: [state.stages, state.settings.epochs, steps])

    def _sgd_releases(self, state: State) -> dp_sgd.Releases:
        schedule = self._schedule(state)
        rate, count = 1 / schedule[-1], math.prod(schedule)
        return dp_sgd.noise_for(self.budget, rate, count, self.summary), rate, count

    def _samples(self, state: State, blanks: bool) -> Iterator[CalibrationSample]:
        ensemble, rows = self._ensemble(state), self._part(CALIBRATE)

        def whole() -> list[list[float]]:
            sample = sample_of(ensemble, rows.answers, rows.outcome)
            return self._cells(state, sample, ANSWERED_EDGES[[0, -1]])

        def blanked() -> list[list[float]]:
            sample = blank_sample(ensemble, rows.answers, secrets.randbits(62), copies=1, most=None)
            return self._cells(state, sample, ANSWERED_EDGES)

        yield CalibrationSample(*np.array(self.ledger.once("whole", whole)))
        if blanks:
            yield CalibrationSample(*np.array(self.ledger.once("blanked", blanked)))

    def _cells(
        self, state: State, sample: CalibrationSample, answered_edges: Array
    ) -> list[list[float]]:
        """A weighted calibration point for each cell of a grid, from four noisy sums."""
        noise = self._noise(CALIBRATE) * CELL_SENSITIVITY
        bins = max(3, self._bins(self.shares[CALIBRATE] / len(answered_edges), noise))
        limits = self.layout.outcome_type.limits
        edges = [_score_edges(*state.span, bins), answered_edges, np.array(limits, dtype=float)]
        columns = sample.scores, sample.answered, sample.outcome
        places, offsets = zip(*map(_bin_and_offset, columns, edges), strict=True)
        shape, scales = [len(edge) - 1 for edge in edges], np.array([1, 0.5, 0.5, 1])[:, None]
        cell, cells = np.ravel_multi_index(places, shape), math.prod(shape)
        sums = scales * [np.bincount(cell, amounts, cells) for amounts in (None, *offsets)]
        counts, *totals = (sums + dp_sgd.secret_generator().normal(0, noise, sums.shape)) / scales
        kept = np.flatnonzero(counts > 3 * noise)
        means = np.array(totals)[:, kept] / counts[kept]
        # A mean outcome stays as it is, even beyond its range: cutting it off would bias the fit.
        means[:2] = means[:2].clip(-1, 1)
        values = [
            edge[place] + np.diff(edge)[place] * (mean + 1) / 2
            for edge, place, mean in zip(edges, np.unravel_index(kept, shape), means, strict=True)
        ]
        # A cell counts for fewer rows as the noise outweighs their own variation.
        weights = counts[kept] ** 2 / (counts[kept] + 2 * noise**2)
        return np.array([*values, weights]).tolist()


def _bin_and_offset(values: Array, edges: Array) -> tuple[Array, Array]:
    """Each value's bin, and its place there from -1 to 1."""
    values = np.nan_to_num(values).clip(edges[0], edges[-1])
    bins = np.searchsorted(edges[1:-1], values)
    offsets = 2 * (values - edges[bins]) / np.diff(edges)[bins] - 1
    return bins, np.nan_to_num(offsets).clip(-1, 1)


def _score_edges(low: float, high: float, bins: int) -> Array:
    """Bins of about equal counts.

    Of equal widths, the highest would be too sparse to keep. A slope fitted without them is too
    steep, and overstates high risks.
    """
    inner = (low + high) / 2 + (high - low) / 8 * ndtri(np.arange(1, bins) / bins)
    return np.r_[low, inner, high]


def _midpoints(limits: tuple[float, float], bins: int) -> Array:
    return np.linspace(*limits, 2 * bins + 1)[1::2]


def _noised(values: Array, grid: Array, noise: float) -> dict[str, Any]:
    return Distribution.noised(values, grid, noise, dp_sgd.secret_generator()).model_dump()
