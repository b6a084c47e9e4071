"""Makes a whole predictor from nothing but the sites' replies."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from clinrisk.assessment.predictor import Predictor
from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.progress import Progress, Reporter, part_of
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder, fitted_scale
from clinrisk.data.layout import Layout
from clinrisk.explain.likely import LatentClasses, possible_answers
from clinrisk.explain.summary import CohortSummary
from clinrisk.federated.card import federated_card
from clinrisk.federated.distribution import pseudo_rows
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.schemes import train_rounds
from clinrisk.federated.state import TEST_FOLDS, Sites, State, weights_of
from clinrisk.models.calibration import KNOTS, Calibration, item_weights
from clinrisk.models.ensemble import Member
from clinrisk.models.networks.attentive import AttentiveNetwork
from clinrisk.models.networks.network import Network
from clinrisk.spec.card import SMALLEST_GROUP
from clinrisk.spec.kinds import KINDS
from clinrisk.spec.settings import Settings
from clinrisk.training.calibrate import conformal_margin
from clinrisk.training.members import fold_count, new_networks
from clinrisk.training.objectives import choose_distortion
from clinrisk.training.validation.scheme import SMALL_TABLE

SYNTHETIC_ROWS = 4_000
# In standard deviations of the synthetic rows' scores. Real answers go together, and spread wider.
SPAN = 5.0


@dataclass
class Coordinator:
    layout: Layout
    sites: Sites
    plan: FederationPlan

    def __post_init__(self) -> None:
        layout = self.layout
        self.described = self.sites.ask("describe")
        self.sizes = {name: int(site["rows"]) for name, site in self.described.items()}
        self.private = any(site["budget"] for site in self.described.values())
        self.plan.check(private=self.private)
        summaries = self.sites.ask("summarize").values()
        self.outcome = pseudo_rows(site["outcome"] for site in summaries)
        if len(np.unique(self.outcome)) < 2:
            cause = "After the noise, too" if self.private else "Too"
            raise ClinriskError(
                f"{cause} few rows differ in their outcome to train on. Add patients"
                + (", or raise epsilon." if self.private else ".")
            )
        self.settings = self.plan.settings(layout, self.outcome, self.sizes, private=self.private)

        # Synthetic rows, with each answer drawn independently from its marginal distribution.
        self.synthetic = layout.blank(SYNTHETIC_ROWS)
        rng = np.random.default_rng(self.settings.seed)
        scales, self.rare, unanswered = [], [], []
        for item in layout.items:
            column = pseudo_rows(site["items"][item.index] for site in summaries)
            scales.append(fitted_scale(item, column, self.settings.bins, of_patients=False))
            if len(column):
                self.synthetic[:, item.index] = rng.choice(column, SYNTHETIC_ROWS)
            elif not self.private:
                unanswered.append(item.column)
            for level in range(0 if self.private else len(item.categories)):
                if (column == level).sum() < SMALLEST_GROUP:
                    self.rare.append((item.index, level))
        if unanswered:
            raise ClinriskError(
                f"No site has enough answers for {listing(unanswered, 50)} to learn from. Leave "
                "that out of the schema."
            )
        self.encoder = Encoder(scales=tuple(scales))

    def train(self, test: int | None, report: Reporter) -> State:
        """A calibrated model, from all rows but those in the test fold of that number."""
        layout, settings, outcome_type = self.layout, self.settings, self.layout.outcome_type
        rows = Rows.of_outcomes(self.outcome, outcome_type)
        base, stages = outcome_type.link(self.outcome.mean()), 2 if settings.additive_start else 1

        def trained(
            settings: Settings, networks: Iterable[Network], stage: int, report: Reporter
        ) -> State:
            state = State(
                settings=settings,
                encoder=self.encoder,
                distortion=choose_distortion(self.settings, rows),
                calibration=Calibration(base=base, empty=0, weights=()),
                test=test,
                stages=stages,
                stage=stage,
                folds=fold_count(rows, settings),
                weights=tuple(map(weights_of, networks)),
            )
            return train_rounds(self.sites, self.sizes, state, self.plan.mode, report)

        networks = list(new_networks(layout, self.encoder, settings, rows).values())
        if settings.additive_start:
            # The rounds are too few for a network to learn even the main effects from scratch.
            kind = outcome_type.baseline_kind
            plain = settings.changed(model=kind, additive_start=False, **KINDS[kind].federated)
            linear = new_networks(layout, self.encoder, plain, rows).values()
            starts = trained(plain, linear, 0, part_of(report, 0, 0.25, "linear start"))
            for network, start in zip(networks, starts.ensemble(layout).members, strict=True):
                assert isinstance(network, AttentiveNetwork)
                network.start_from(*self._effects(start))
            report = part_of(report, 0.25, 1)
        state = trained(settings, networks, stages - 1, report)
        report(Progress(1.0, "calibrating"))
        return self._calibrated(state)

    def _effects(self, linear: Member) -> tuple[float, list[Array]]:
        """A linear model's score for an empty form, and what each possible answer adds to it."""
        empty, effects = float(linear.score(self.layout.blank())[0]), []
        for index, values in enumerate(possible_answers(self.encoder)):
            forms = self.layout.blank(len(values))
            forms[:, index] = values
            effects.append(linear.score(forms) - empty)
        return empty, effects

    def _calibrated(self, state: State) -> State:
        ensemble = state.ensemble(self.layout)
        scores, scale = ensemble.score(self.synthetic), state.distortion.scale
        reach = SPAN * max(scores.std(), 0.01 * scale)
        start = state.calibration.changed(
            empty=ensemble.score(self.layout.blank())[0],
            weights=item_weights(self.synthetic, scores),
        )
        span = (scores.mean() - reach, scores.mean() + reach)
        state = state.changed(calibration=start, span=span)
        for blanks in (False, True):
            objective = partial(self._loss_and_derivatives, state.sent(), blanks)
            state = state.changed(calibration=start.fitted(objective, scale))
        if not self.layout.outcome_type.has_interval:
            return state
        replies = self.sites.ask("errors", state=state.sent()).values()
        errors = [pseudo_rows(reply[knot] for reply in replies) for knot in range(len(KNOTS))]
        # If all errors are withheld, use the 90% margin of a normal outcome with no predictors.
        margins = [conformal_margin(e) if len(e) else 1.645 * scale for e in errors]
        return state.changed(calibration=state.calibration.changed(margins=margins))

    def _loss_and_derivatives(self, state: dict[str, Any], blanks: bool, at: Calibration) -> Array:
        trial = at.model_dump(mode="json")
        replies = self.sites.ask("misfit", state=state, blanks=blanks, trial=trial)
        return np.sum(list(replies.values()), axis=0)

    def predictor(self, report: Reporter) -> tuple[Predictor, State]:
        """A small federation is cross-validated, unless each fold would spend privacy budget."""
        k_fold = sum(self.sizes.values()) < SMALL_TABLE and not self.private
        tests: list[int | None] = [*range(TEST_FOLDS), None] if k_fold else [0]
        states = []
        for run, test in enumerate(tests):
            stage = f"validation {run + 1} of {TEST_FOLDS}" if k_fold else ""
            start, end = run / len(tests), (run + 1) / len(tests)
            part = part_of(report, start, end, "final model" if test is None else stage)
            states.append(self.train(test, part))
        tested = [state.sent() for state in states if state.test is not None]
        results = self.sites.ask("results", states=tested)
        card = federated_card(self.described, results, states[-1], self.plan.mode, self.layout)
        classes = LatentClasses.fitted(self.encoder, self.synthetic, self.settings.seed)
        cohort_summary = CohortSummary.without_cohort(classes, self.rare)
        # The reasons for leaving a column out can quote the data that a schema was guessed from.
        ensemble = states[-1].ensemble(Layout(self.layout.schema.changed(excluded={})))
        return Predictor(ensemble, self.settings, card, cohort_summary), states[-1]
