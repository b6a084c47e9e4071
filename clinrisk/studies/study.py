"""A study's options, design and results."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.record import Record
from clinrisk.data.cohort import Cohort, Rows
from clinrisk.data.layout import Layout
from clinrisk.models.ensemble import Ensemble
from clinrisk.spec.kinds import KINDS
from clinrisk.training.trainer import Trainer

# The options that only one study reads.
OWN_STUDY = {"widths": "ablation", "vary": "ablation", "epsilons": "epsilon"}
OWN_STUDY |= {"k": "privacy", "agreement": "privacy", "site": "federation", "parts": "federation"}
OWN_STUDY |= {"refits": "stability", "threshold": "stability"}
# Even the lowest and the highest of much fewer refits would span less than a 95% range.
FEWEST_REFITS = 40


def label_words(name: str, value: object) -> str:
    """One label of a study's row, as a reader sees it.

    >>> label_words("model", "naive-bayes"), label_words("epsilon", 0.5)
    ('naive Bayes', '0.5')
    """
    return KINDS[str(value)].title if name == "model" and value in KINDS else str(value)


class Options(Record):
    """What is left empty takes the study's own default."""

    folds: int | None = Field(default=None, ge=2, le=20)
    rows: int | None = Field(default=None, ge=50)
    seed: int = Field(default=0, ge=0, lt=2**32)
    models: tuple[str, ...] = ()
    widths: tuple[int, ...] = ()
    vary: Literal["width", "loss"] | None = None
    epsilons: tuple[float, ...] = ()
    # For input noise: the user confirms the ranges of a guessed schema.
    public_schema: bool = False
    k: int = Field(default=10, ge=2)
    agreement: float = 0.9
    # The column that names each row's site, or else a number of stratified parts.
    site: str | None = None
    parts: int | None = None
    refits: int | None = Field(default=None, ge=FEWEST_REFITS, le=2_000)
    threshold: float | None = Field(default=None, allow_inf_nan=False)
    preset: str | None = None
    device: str = "auto"

    def refuse_unused(self, study: str) -> None:
        given = self.model_dump(exclude_defaults=True)
        if unused := [name for name in given if OWN_STUDY.get(name, study) != study]:
            raise ClinriskError(
                f"{listing(unused)} would have no effect on the {study} study. Leave that out."
            )
        if self.site and self.parts:
            raise ClinriskError(
                "Give either the column that names the sites, or a number of parts."
            )


@dataclass(frozen=True)
class Arm:
    """One row of the table. `train` takes a mask of the cohort's rows, or their indices."""

    labels: dict[str, Any]
    train: Callable[[Array], Ensemble]
    # The settings that give this model on the Train page, if any do.
    choices: dict[str, Any] | None = None
    # Further columns, from a fold's model and its training mask. They are averaged over folds.
    measure: Callable[[Ensemble, Array], dict[str, float]] | None = None


@dataclass(frozen=True)
class StudyDesign:
    arms: list[Arm]
    notes: list[str] = field(default_factory=list)
    folds: int = 10
    # Masks of the subgroups to report separately, as well as overall.
    groups: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class StudyContext:
    """The data, options and trainer that a study's arms share."""

    layout: Layout
    table: pd.DataFrame
    cohort: Cohort
    options: Options
    trainer: Trainer
    # Where each of the cohort's rows is in the file, and how many were usable before any sampling.
    file_rows: Array
    usable_rows: int

    def choices(self, **choices: Any) -> dict[str, Any]:
        given = {"seed": self.options.seed, "preset": self.options.preset} | choices
        return {name: value for name, value in given.items() if value is not None}

    def learner(self, like: Rows | None = None, **choices: Any) -> Callable[[Rows], Ensemble]:
        """Raises ClinriskError now, and not in mid-study, if the table doesn't suit it."""
        choices, like = self.choices(**choices), like or self.cohort.rows
        self.trainer.settings(choices, self.layout, like)
        return lambda rows: self.trainer.train(self.layout, rows, choices, sized_for=like)

    def arm(self, labels: dict[str, Any], rows: Rows | None = None, **choices: Any) -> Arm:
        """It learns from `rows`, if given, in place of the cohort's own."""
        train, source = self.learner(**choices), rows or self.cohort.rows
        settings = None if rows else self.choices(**choices)
        return Arm(labels, lambda training: train(source.take(training)), settings)


class Study(Record):
    study: str
    n: int
    folds: int
    labels: tuple[str, ...]
    metric: str
    results: tuple[dict[str, Any], ...]
    best: dict[str, Any] | None
    notes: tuple[str, ...]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.results))
