"""The result as a dial, and a risk as an icon array.

`dial.html` is the only drawing of a dial. The calculator holds it empty, and moves its parts.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from clinrisk.assessment import sentences
from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.patient_result import PatientResult
from clinrisk.assessment.words import (
    RELATIVE_ODDS,
    given_percent,
    of_hundred,
    of_hundred_each,
    percent,
    score_format,
)
from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.score import Score
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.report.figures.scale import Scale, odds_scale, risk_scale, score_scale
from clinrisk.report.rendering import render

# In the drawing's units, and as a share of the scale.
LABEL_RADIUS, THRESHOLD_LABEL_REACH = 119, 0.13


@dataclass(frozen=True)
class Dial:
    """What a model's dial shows for every patient alike."""

    scale: Scale
    # The result's number that the needle points at, and how that number is written.
    field: str
    write: Callable[[float], str]
    # The population's figure.
    reference: float
    # Where the filled arc starts. A score has no natural start, and shows its interval instead.
    start: float | None = None
    threshold: float | None = None

    def svg(self, numbers: Mapping[str, float], *, is_pending: bool = False) -> str:
        """`numbers` has the result's numbers, and may have `likely_low`, `likely_high` and `peers`.

        With no numbers, the dial is empty. While it is pending, the page dims what follows it.
        The SVG holds no text that a user wrote.
        """
        value = numbers.get(self.field)
        fixed = {"start": self.start, "reference": self.reference, "threshold": self.threshold}
        values = {**numbers, **fixed, "value": value, "top": self.scale.ends[1]}
        shares = {name: self.scale.share(v) for name, v in values.items() if v is not None}
        number = "" if value is None else self.write(value)
        low, *_, high = self.scale.ticks.values()
        scale = sentences.SCALE(low=low, high=high)
        off_scale = "" if 0 <= shares.get("value", 0) <= 1 else sentences.OFF_SCALE
        # The threshold's label stays clear of the labels at the two ends.
        label_at = min(max(shares.get("threshold", 0), 0.11), 0.89)
        return render(
            "dial.html",
            value=value,
            number=number,
            is_pending=is_pending,
            scale=scale,
            description=f"{number}. {scale} {off_scale}".strip(),
            off_scale=sentences.OFF_SCALE,
            shares=shares,
            clamp=lambda share: min(max(share, 0), 1),
            ticks=self._ticks(label_at),
            act_at=self.threshold and sentences.ACT_AT(threshold=given_percent(self.threshold)),
            label_at=label_at,
        )

    def _ticks(self, threshold_label_at: float) -> list[dict[str, Any]]:
        ticks = []
        for value, label in self.scale.ticks.items():
            share = self.scale.share(value)
            x, y = (-LABEL_RADIUS * turn(math.pi * share) for turn in (math.cos, math.sin))
            if value in self.scale.ends:
                y = 9
            elif self.threshold and abs(share - threshold_label_at) < THRESHOLD_LABEL_REACH:
                continue
            anchor = "end" if x < -40 else "start" if x > 40 else "middle"
            ticks.append({"share": share, "label": label, "x": x, "y": y, "anchor": anchor})
        return ticks

    def data(self) -> dict[str, Any]:
        """What the calculator needs to place a patient's numbers."""
        scale = self.scale
        return {
            "spacing": scale.spacing,
            "ends": scale.ends,
            "field": self.field,
            "start": self.start,
        }


def _risk_dial(assessment: Assessment) -> Dial:
    """A forecast keeps the scale of its own horizon at every earlier horizon."""
    population, action = assessment.model.card.outcome_mean, assessment.action
    threshold = action.threshold if action else None
    return Dial(risk_scale(assessment.trained), "risk", percent, population, 0, threshold)


def _odds_dial(assessment: Assessment) -> Dial:
    return Dial(odds_scale(assessment.trained), "relative_odds", RELATIVE_ODDS.level, 1, 1)


def _score_dial(assessment: Assessment) -> Dial:
    model = assessment.trained
    return Dial(score_scale(model), "prediction", score_format().level, model.card.outcome_mean)


DIALS: dict[type[OutcomeType], Callable[[Assessment], Dial]] = {
    Binary: _risk_dial,
    CaseControl: _odds_dial,
    Score: _score_dial,
    TimeToEvent: _risk_dial,
}


def dial_of(assessment: Assessment) -> Dial:
    return DIALS[type(assessment.model.outcome_type)](assessment)


def dial_numbers(patient: PatientResult) -> dict[str, float]:
    """The result's numbers, with the likely range and the peers' figure in the dial's terms."""
    marks = dict(zip(("likely_low", "likely_high"), patient.likely_range or (), strict=False))
    if patient.peers is not None:
        marks["peers"] = patient.peers
    return patient.numbers | {name: patient.on_dial(mark) for name, mark in marks.items()}


def icon_array(risk: float, competing_risk: float = 0.0) -> str:
    """HTML for 100 people, with the affected ones filled in. `people.css` draws the icons."""
    affected, competing = of_hundred_each(risk, competing_risk)
    label = of_hundred(risk)
    if competing:
        label = sentences.ICONS_COMPETING(share=label, count=competing)
    return render("icon_array.html", affected=affected, competing=competing, label=label)
