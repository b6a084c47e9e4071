"""The time to an event, with right censoring and competing events.

By its horizon it is a yes/no outcome that is unknown for the censored rows, so the statistics are
`Binary`'s with inverse probability of censoring weights. A competing event is a known "no".
"""

from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, counted, listing
from clinrisk.base.notices import Count, Cure, Notice, Quoted, stored
from clinrisk.base.seals import readable
from clinrisk.outcomes import influence
from clinrisk.outcomes.base import FEWEST_EVENTS
from clinrisk.outcomes.binary import Binary
from clinrisk.outcomes.censoring import CENSORED, COMPETING, EVENT, AtHorizon, timed_outcome
from clinrisk.outcomes.follow_up import odd_time_notes, read_times
from clinrisk.outcomes.influence import Statistic
from clinrisk.spec.card import Estimate, Evaluation
from clinrisk.spec.vocabulary import says_death
from clinrisk.tables.columns import Columns, Factorized

FEW_AT_RISK = 20
# With delayed entry, this many must have entered within this share of the time to the horizon.
FEWEST_EARLY, UNOBSERVED_SHARE = 5, 0.025
# A smaller difference in a risk is not worth a warning.
NOTABLE_BIAS = 0.005
# Rows without a time are left out, which biases every risk if their share differs between censored
# rows and events. A difference of the first size gives a warning, and of the second an error.
UNEVEN_SHARE, RUINOUS_SHARE = 0.05, 0.5


class TimeToEvent(Binary):
    noun, baseline_kind = "a time to an event", "cox"
    why_kinds_fail = ": it has no way to learn from censored rows"
    metrics = Binary.metrics | {"net_benefit": "Net benefit at the average risk"}
    unused_settings = frozenset({"positive_share"})

    @property
    def horizon(self) -> float:
        return self.spec.follow_up_needed or np.inf

    @property
    def causes(self) -> int:
        return 2 if self.spec.competing else 1

    def network_outputs(self, terms_of_time: int) -> int:
        return self.causes * terms_of_time

    def at_horizon(self, outcome: Array, sampling: Array | None = None) -> AtHorizon:
        return AtHorizon(outcome, self.horizon, sampling)

    @property
    def columns_in_words(self) -> str:
        return f"{super().columns_in_words} and a time"

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "competing": list(self.spec.competing),
            "time": self.spec.follow_up,
            "entry": self.spec.entry or None,
            "horizon": self.spec.follow_up_needed,
            "time_unit": self.spec.time_unit or None,
        }

    def missing_choice(self) -> str | None:
        spec = self.spec
        if spec.column and not spec.positive:
            return Notice(
                self._ask_for_event([*spec.negative, *spec.competing]),
                " Name any value that rules the event out, such as another cause of death, as a "
                "competing event",
                Cure("competing"),
                ".",
            )
        if spec.column and not spec.follow_up:
            return Notice("Name the column with each patient's follow-up time", Cure("time"), ".")
        if spec.column and not spec.follow_up_needed:
            unit = f", in the unit of '{spec.follow_up}'."
            return Notice("Say how far ahead to forecast", Cure("horizon"), unit)
        return super().missing_choice()

    def read(self, table: pd.DataFrame, used: Array) -> Array:
        causes = super().read(table, used)
        used = used & ~np.isnan(causes)
        times, entry = read_times(self.spec, table, used)
        outcome = timed_outcome(times, causes, entry)
        if problem := self._uneven_blanks(outcome[used], RUINOUS_SHARE):
            raise ClinriskError(problem)
        return outcome

    def _ways_to_declare(self, value: str) -> str:
        return Notice(
            *("say which values are the event", Cure("positive"), ", censored", Cure("negative")),
            *(", a competing event", Cure("competing")),
            *(" or not known", Cure("missing", value, self.spec.column, role="status")),
        )

    def _uneven_blanks(self, outcome: Array, limit: float) -> str | None:
        blank, is_censored = ~(outcome["time"] >= 0), outcome["cause"] == CENSORED
        if blank.sum() < FEWEST_EVENTS or is_censored.all() or not is_censored.any():
            return None
        censored, others = blank[is_censored].mean(), blank[~is_censored].mean()
        if abs(censored - others) < limit:
            return None
        return (
            f"The time '{self.spec.follow_up}' is blank or negative in {censored:.0%} of the "
            f"censored rows and {others:.0%} of those with an event, and leaving them out biases "
            "the risks. Fill in the time to the event, or else to when the patient was last seen."
        )

    def _parse(self, column: pd.Series) -> tuple[Array, Array, str]:
        values, unreadable, _ = super()._parse(column)
        spec = self.spec
        parts = {"the event": spec.positive, "a competing event": spec.competing}
        expected = [
            f"{listing(readable(codes))} for {part}" for part, codes in parts.items() if codes
        ]
        censored = listing(readable(spec.negative)) or "one other value"
        return values, unreadable, f"{', '.join(expected)} and {censored} for censored"

    def unusable(self, table: pd.DataFrame, outcome: Array) -> dict[str, Array]:
        return super().unusable(table, outcome["cause"]) | {
            "the follow-up time is blank or not known": np.isnan(outcome["time"]),
            "the follow-up time is negative": outcome["time"] < 0,
            "the entry time is blank or not known": np.isnan(outcome["entry"]),
            "follow-up ends at or before the entry time": (outcome["entry"] > 0)
            & (outcome["time"] <= outcome["entry"]),
        }

    def reading_notes(
        self, table: pd.DataFrame, outcome: Array, used: Array, kept: Array
    ) -> list[str]:
        notes = odd_time_notes(self.spec, table, outcome["time"], kept)
        censored = kept & (outcome["cause"] == CENSORED)
        blank = ~(outcome["time"] >= 0) & ~np.isnan(outcome["cause"])
        if uneven := self._uneven_blanks(outcome[used & (kept | blank)], UNEVEN_SHARE):
            notes.append(uneven)
        if self.spec.competing and not (outcome["cause"][kept] == COMPETING).any():
            notes.append(
                f"No row has the competing event {listing(readable(self.spec.competing))}. If it "
                "is coded as censored here, the observed risks are too high."
            )
        if zeros := int((kept & (outcome["time"] == 0)).sum()):
            notes.append(
                Notice(
                    "The follow-up time is 0 in ",
                    Count(zeros, "row"),
                    ". An event there counts as immediate, and a censored row adds nothing.",
                )
            )
        statuses = Factorized.of(Columns(table).get(self.spec.column)[censored]).values
        if deaths := list(filter(says_death, statuses)):
            notes.append(
                Notice(
                    f"In '{self.spec.column}', ",
                    Quoted(listing(deaths), "a value that sounds like a death"),
                    " counts as censored. A value that rules the event out, such as death, is a "
                    "competing event",
                    Cure("competing"),
                    ", and censoring it makes the risks too high.",
                )
            )
        return notes

    def weighted(self, outcome: Array, sampling: Array | None = None) -> tuple[Array, Array]:
        return self.classes(outcome), self.at_horizon(outcome, sampling).weights

    def population_weights(self, outcome: Array, sampling: Array | None = None) -> Array:
        if outcome["entry"].any():
            return self.at_horizon(outcome, sampling).weights
        return super().population_weights(outcome, sampling)

    def without_times(self, outcome: Array) -> Array:
        return outcome["cause"]

    def times(self, outcome: Array) -> Array:
        return outcome["time"]

    def observed(self, outcome: Array, sampling: Array | None = None) -> Statistic:
        return self.at_horizon(outcome, sampling).incidence()

    def mean(self, outcome: Array, sampling: Array | None = None) -> float:
        return float(np.mean(np.multiply(*self.weighted(outcome, sampling))))

    def strata(self, outcome: Array) -> Array:
        """By cause and then by time, so that every fold has as many at risk."""
        times = outcome["time"] / self.horizon
        return 2 * outcome["cause"] * (times <= 1) + times.clip(max=1)

    def classes(self, outcome: Array) -> Array:
        return self.at_horizon(outcome).had(EVENT).astype(np.float64)

    def class_shares(self, outcome: Array) -> Array:
        return super().class_shares(self.classes(outcome)) * self.at_horizon(outcome).is_known

    def too_little_follow_up(self, outcome: Array, fewest: int) -> str | None:
        view = self.at_horizon(outcome)
        if problem := self._unobserved_start(view):
            return problem
        if view.at_risk >= fewest or (view.at_risk and not view.censored.any()):
            return None
        longest = np.sort(outcome["time"])[-fewest:][0]
        cure = "Add patients who were followed for longer."
        if len(outcome) >= fewest and longest > 0:
            shown = np.floor(longest) if longest >= 10 else np.floor(longest * 1e3) / 1e3
            cure = f"Choose a horizon of {shown:g} or less, in the unit of the follow-up time."
        return (
            f"The table follows {counted(view.at_risk, 'patient')} to the horizon of "
            f"{self.horizon:g}{' ' + self.spec.time_unit if self.spec.time_unit else ''} without "
            f"an event, and it takes {fewest}. {cure}"
        )

    def _unobserved_start(self, view: AtHorizon) -> str | None:
        """With delayed entry, a risk from time 0 needs patients who were observed that early."""
        entries, sets = np.sort(view.outcome["entry"]), view.risk_sets
        if not entries.any():
            return None
        under_observation = sets.total(np.ones(len(entries)))
        has_event = sets.ending(view.outcome["cause"] != CENSORED) > 0
        is_thin = has_event & (under_observation < FEWEST_EARLY) & (sets.times < np.median(entries))
        early = entries[:FEWEST_EARLY][-1]
        if early <= UNOBSERVED_SHARE * self.horizon and not is_thin.any():
            return None
        return Notice(
            f"By '{self.spec.entry}', hardly anyone is under observation at the start",
            Quoted(f", since the first {FEWEST_EARLY} patients have entered only by {early:.4g}"),
            f". So the risk from time 0 to {self.horizon:g} can't be estimated. If the times are "
            "ages, give the time since entry as the follow-up, and ask the age at entry as a "
            "question. Otherwise count all times from a later start.",
        )

    def confidence(self, linear: Array, outcome: Array) -> Array:
        return super().confidence(linear, self.classes(outcome))

    def statistics(
        self,
        outcome: Array,
        predicted: Array,
        training_mean: float,
        margins: Array | None,
        sampling: Array | None = None,
    ) -> dict[str, Statistic]:
        view, by_name = self.at_horizon(outcome, sampling), {}
        if view.is_estimable:
            weighted = self._weighted_statistics(self.classes(outcome), predicted, view.weights)
            by_name = {name: view.corrected(statistic) for name, statistic in weighted.items()}
            if 0 < training_mean < 1:
                by_name["net_benefit"] = self.net_benefit(
                    outcome, predicted, training_mean, sampling
                )
        # Late entrants are survivors, so their mean risk is not that of everyone at time 0.
        is_truncated = outcome["entry"].any() and view.is_estimable
        mean_risk = influence.mean(
            predicted, view.weights if is_truncated else sampling, is_share=True
        )
        by_name["mean_risk"] = view.corrected(mean_risk) if is_truncated else mean_risk
        return {name: by_name[name] for name in self.metrics if name in by_name}

    def net_benefit(
        self, outcome: Array, predicted: Array, threshold: float, sampling: Array | None
    ) -> Statistic:
        """As Vickers and others (2008) define it, from the incidence among those flagged."""
        flagged, odds = predicted >= threshold, threshold / (1 - threshold)
        if not flagged.any():
            return Statistic(0.0, np.zeros(len(outcome)))
        if outcome["entry"].any():
            view, gains = self.at_horizon(outcome, sampling), self.classes(outcome) * (1 + odds)
            return view.corrected(influence.mean(flagged * (gains - odds), view.weights))
        share = influence.mean(flagged.astype(np.float64), sampling)
        incidence = self.observed(outcome[flagged], None if sampling is None else sampling[flagged])
        each = incidence.value * (1 + odds) - odds
        influences = share.influence * each
        influences[flagged] += share.value * (1 + odds) * incidence.influence
        return Statistic(share.value * each, influences)

    def evaluation(
        self, outcome: Array, metrics: dict[str, Estimate], sampling: Array | None = None
    ) -> Evaluation:
        evaluation, view = super().evaluation(outcome, metrics), self.at_horizon(outcome, sampling)
        if not view.is_estimable:
            return evaluation.changed(
                notes=["Nobody was followed to the horizon, so it is unmeasured."]
            )
        competing = f", {view.had(COMPETING).sum():,} had a competing event" * (self.causes > 1)
        notes = [
            f"These are risks {self.spec.period}, allowing for censoring: "
            f"{counted(view.censored.sum(), 'row')} had been censored before then{competing}, and "
            f"{view.at_risk:,} were still at risk."
        ]
        if late := int((outcome["entry"] > 0).sum()):
            notes.append(
                stored(
                    Notice(
                        "They allow for the delayed entry of ",
                        Count(late, "row"),
                        ", if the time of entry doesn't depend on the answers.",
                    )
                )
            )
        if view.is_dependent:
            notes += censoring_notes(view.incidence().value, view)
        if view.at_risk < FEW_AT_RISK and view.censored.any():
            notes.append("With so few at risk, the intervals are too narrow.")
        return evaluation.changed(notes=[*notes, *evaluation.notes])


def censoring_notes(rate: float, view: AtHorizon) -> list[str]:
    """A note if `rate`, which allows for who is censored, differs notably from the plain rate."""
    plain = view.unadjusted.incidence().value
    if abs(rate - plain) < NOTABLE_BIAS:
        return []
    return [
        f"Who is censored seems to depend on the answers. Allowing for that, the event's rate is "
        f"{rate:.1%}, where the plain Aalen-Johansen estimate is {plain:.1%}."
    ]
