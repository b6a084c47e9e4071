"""How a result is put in words. The same sentences go wherever the number goes."""

from dataclasses import dataclass

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Item, Layout
from clinrisk.spec.schema import Checkboxes, Number, Outcome, Question

UNMEASURED = "This model had too few rows to be measured. Nothing shows that its results are right."
DISCLAIMER = "Research software, not a medical device. It doesn't replace clinical judgement."
ALREADY_PRESENT = "already present"


def percent(risk: float) -> str:
    """A risk with no more digits than it deserves, and never as a certainty.

    >>> percent(0.0001), percent(0.088), percent(0.304), percent(0.999)
    ('<0.1%', '8.8%', '30%', '>99%')
    """
    if risk < 0.001:
        return "<0.1%"
    if risk > 0.99:
        return ">99%"
    return f"{risk:.1%}" if risk < 0.0995 else f"{risk:.0%}"


def of_hundred(risk: float) -> str:
    """
    >>> of_hundred(0.304), of_hundred(0.004)
    ('about 30 of 100', 'fewer than 1 of 100')
    """
    if risk < 0.0095:
        return "fewer than 1 of 100"
    return "more than 99 of 100" if risk > 0.99 else f"about {round(risk * 100)} of 100"


def event_phrase(outcome: Outcome) -> str:
    """The end of "about N of 100 people ..."."""
    if outcome.horizon == ALREADY_PRESENT:
        return f"already have {outcome.text}"
    if outcome.horizon:
        return f"go on to have {outcome.text} {outcome.horizon}"
    return f"have {outcome.text}"


def times(relative_odds: float) -> str:
    """
    >>> times(0.456), times(2.04), times(17.3)
    ('0.46', '2.0', '17')
    """
    return f"{relative_odds:.{2 if relative_odds < 0.995 else 1 if relative_odds < 9.95 else 0}f}"


def comparator(outcome: Outcome) -> str:
    """Whom a case-control model's odds are relative to."""
    return "an average person" + (
        f" of the same {outcome.matched_on}" if outcome.matched_on else ""
    )


def meaning(outcome: Outcome) -> str:
    """What the number is."""
    among = f", among {outcome.population}" if outcome.population else ""
    if outcome.kind == "numeric":
        return f"The expected value of {' '.join([outcome.text, outcome.horizon]).strip()}{among}."
    if outcome.case_control:
        return (
            f"The odds of {outcome.text}, relative to {comparator(outcome)}{among}. A case-control "
            "study gives no absolute risk of its own."
        )
    if outcome.horizon == ALREADY_PRESENT:
        return f"The chance of already having {outcome.text}{among}. It is not a forecast."
    if outcome.horizon:
        return f"The chance of {outcome.text} {outcome.horizon}{among}."
    return (
        f"The chance of {outcome.text}{among}. The model doesn't say whether that is present "
        "now or lies in the future."
    )


def item_answer(item: Item, value: float) -> str:
    if np.isnan(value):
        return "unknown"
    if isinstance(item.question, Number):
        digits = f"{value:.1f}" if item.question.derived else f"{value:.5g}"
        return f"{digits} {item.question.unit}".strip()
    return item.categories[int(value)]


def question_answer(layout: Layout, question: Question, row: Array) -> str:
    items = layout.by_question[question.name]
    if not isinstance(question, Checkboxes):
        return item_answer(items[0], row[items[0].index])
    ticked = [item.label for item in items if row[item.index] == 1]
    unknown = sum(bool(np.isnan(row[item.index])) for item in items)
    if unknown == len(items):
        return "unknown"
    return (", ".join(ticked) or "none") + (f" ({unknown} unknown)" if unknown else "")


def statement(item: Item, value: float) -> str:
    """One answer in plain words. A ticked option speaks for itself: "Had a stroke"."""
    return item.label if item.option and value == 1 else f"{item.label}: {item_answer(item, value)}"


def answer_lines(layout: Layout, row: Array) -> list[str]:
    return [f"{q.short_text}: {question_answer(layout, q, row)}" for q in layout.schema.questions]


@dataclass(frozen=True)
class ResultFormat:
    """How to write a result and a change in it. `name` is the result's column."""

    name: str
    unit: str = ""

    @classmethod
    def of(cls, outcome: Outcome) -> "ResultFormat":
        binary = "relative_odds" if outcome.case_control else "risk"
        return cls(binary if outcome.kind == "binary" else "prediction", outcome.unit)

    @property
    def factor(self) -> float:
        return 100 if self.name == "risk" else 1

    @property
    def change_unit(self) -> str:
        units = {"risk": "percentage points", "relative_odds": "multiples of the average odds"}
        return units.get(self.name, self.unit or "the score's units")

    @property
    def axis_title(self) -> str:
        titles = {"risk": "Risk (%)", "relative_odds": "Odds, relative to an average person"}
        return titles.get(self.name, self.unit or "Score")

    def level(self, value: float) -> str:
        if self.name == "prediction":
            digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
            return f"{digits} {self.unit}".strip()
        return percent(value) if self.name == "risk" else f"{times(value)}×"

    def change(self, amount: float) -> str:
        """
        >>> [Scale("risk").change(amount) for amount in (0.0912, -0.004, 0.0001)]
        ['+9', '−0.4', '0.0']
        """
        size = abs(amount) * self.factor
        if self.name == "risk":
            digits = f"{size:.0f}" if size >= 2.95 else f"{size:.1f}"
        elif self.name == "relative_odds":
            digits = f"{size:.2f}"
        else:
            digits = f"{size:,.0f}" if size >= 10 else f"{size:.2g}"
        return digits if not digits.strip("0.") else "−+"[int(amount > 0)] + digits
