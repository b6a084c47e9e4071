"""The parts of a schema that make it a clinical calculator: who it is for, and what to do."""

from typing import Self

from pydantic import Field, model_validator

from clinrisk.base.record import Record


class Criterion(Record):
    """One rule of who a model is for. An unknown answer breaks no rule."""

    question: str
    # For a number, the range that is included. Otherwise, the levels or options that exclude.
    min: float | None = None
    max: float | None = None
    excludes: tuple[str, ...] = ()
    # A whole sentence, which is shown in place of the result.
    reason: str = Field(min_length=1)

    @model_validator(mode="after")
    def _check_one_rule(self) -> Self:
        if bool(self.excludes) == (self.min is not None or self.max is not None):
            raise ValueError("give either a min or max, or the answers that it excludes")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min must not be above max")
        return self


class Action(Record):
    """What to do at or above a risk, and below it."""

    threshold: float = Field(gt=0, lt=1)
    above: str = Field(min_length=1)
    below: str = Field(min_length=1)
    reason: str = Field(min_length=1)


class PublishedScore(Record):
    """How to speak of a column that a model is compared with."""

    title: str
    # What the comparison on the training data doesn't show. It isn't repeated for other files.
    caveat: str = ""
    # For risks of another outcome, whose calibration here would mean nothing.
    ranking_only: bool = False
    # The score is positive from this value: its points, or its risk between 0 and 1.
    threshold: float | None = None
