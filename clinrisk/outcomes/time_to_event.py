"""The time to an event, with right censoring and competing events.

By its horizon it is a yes/no outcome that is unknown for the censored rows, so the statistics are
`Binary`'s with inverse probability of censoring weights. A competing event is a known "no".
"""

from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, counted, listing
from clinrisk.base.notices import Count, Cure, Notice, Quoted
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

    def at_horizon(self, outcome: Array) -> AtHorizon:
        return AtHorizon(outcome, self.horizon)

    @property
    def columns_in_words(self) -> str:
        return f"{super().columns_in_words} and a time"

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "competing": list(self.spec.competing),
            "time": self.spec.follow_up,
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
        outcome = timed_outcome(read_times(self.spec, table, used), causes)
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

    def weighted(self, outcome: Array) -> tuple[Array, Array]:
        return self.classes(outcome), self.at_horizon(outcome).weights

    def without_times(self, outcome: Array) -> Array:
        return outcome["cause"]

    def times(self, outcome: Array) -> Array:
        return outcome["time"]

    def mean(self, outcome: Array) -> float:
        return float(np.mean(np.multiply(*self.weighted(outcome))))

    def spread(self, outcome: Array) -> float:
        incidence = self.at_horizon(outcome).incidence()
        return float(np.linalg.norm(incidence.influence) * np.sqrt(len(outcome)))

    def strata(self, outcome: Array) -> Array:
        """By cause and then by time, so that every fold has as many at risk."""
        times = outcome["time"] / self.horizon
        return 2 * outcome["cause"] * (times <= 1) + times.clip(max=1)

    def classes(self, outcome: Array) -> Array:
        return self.at_horizon(outcome).had(EVENT).astype(np.float64)

    def class_shares(self, outcome: Array) -> Array:
        return super().class_shares(self.classes(outcome)) * ~self.at_horizon(outcome).censored

    def too_little_follow_up(self, outcome: Array, fewest: int) -> str | None:
        view = self.at_horizon(outcome)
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

    def confidence(self, linear: Array, outcome: Array) -> Array:
        return super().confidence(linear, self.classes(outcome))

    def statistics(
        self, outcome: Array, predicted: Array, training_mean: float, margins: Array | None
    ) -> dict[str, Statistic]:
        view, by_name = self.at_horizon(outcome), {}
        if view.is_estimable:
            weighted = self._weighted_statistics(self.classes(outcome), predicted, view.weights)
            by_name = {name: view.corrected(statistic) for name, statistic in weighted.items()}
            if 0 < training_mean < 1:
                by_name["net_benefit"] = self.net_benefit(outcome, predicted, training_mean)
        by_name["mean_risk"] = influence.mean(predicted, is_share=True)
        return {name: by_name[name] for name in self.metrics if name in by_name}

    def net_benefit(self, outcome: Array, predicted: Array, threshold: float) -> Statistic:
        """As Vickers and others (2008) define it, from the incidence among those flagged."""
        flagged, odds = predicted >= threshold, threshold / (1 - threshold)
        if not flagged.any():
            return Statistic(0.0, np.zeros(len(outcome)))
        share = influence.mean(flagged.astype(np.float64))
        incidence = self.at_horizon(outcome[flagged]).incidence()
        each = incidence.value * (1 + odds) - odds
        influences = share.influence * each
        influences[flagged] += share.value * (1 + odds) * incidence.influence
        return Statistic(share.value * each, influences)

    def evaluation(self, outcome: Array, metrics: dict[str, Estimate]) -> Evaluation:
        evaluation, view = super().evaluation(outcome, metrics), self.at_horizon(outcome)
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
        if view.at_risk < FEW_AT_RISK and view.censored.any():
            notes.append("With so few at risk, the intervals are too narrow.")
        return evaluation.changed(notes=[*notes, *evaluation.notes])
