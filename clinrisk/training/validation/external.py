"""A model on a file from elsewhere: validating it there, and recalibrating it to there."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from clinrisk.base.errors import ClinriskError
from clinrisk.data.cohort import Cohort, Rows, read_cohort
from clinrisk.data.layout import Layout
from clinrisk.models.calibration import Calibration
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.predictor import Predictor
from clinrisk.spec.card import Evaluation
from clinrisk.training.calibrate import HeldOutFold, calibrate
from clinrisk.training.fit import checksum
from clinrisk.training.validation.card_fields import held_out_card_fields, subgroup_results
from clinrisk.training.validation.cross_validation import HeldOut, cross_validate, k_fold

FEWEST_TO_RECALIBRATE = 25
FOLDS = 5
UNCOVERED = "The model was later recalibrated to other rows, which this step doesn't cover."
OWN_DATA = "This is the data that the model was trained on, so the results flatter it."


@dataclass(frozen=True)
class Validation:
    predictor: Predictor
    table: pd.DataFrame
    cohort: Cohort
    held: HeldOut

    @classmethod
    def of(cls, predictor: Predictor, table: pd.DataFrame) -> "Validation":
        cohort = read_cohort(predictor.layout, table)
        everyone = np.ones(len(cohort.rows), dtype=bool)
        held = cross_validate(cohort.rows, [everyone], lambda _: predictor.ensemble)
        return cls(predictor, table, cohort, held)

    @property
    def is_own_data(self) -> bool:
        return checksum(self.cohort.rows) == self.predictor.card.data_checksum

    def warnings(self) -> list[str]:
        return ([OWN_DATA] if self.is_own_data else []) + self.cohort.warnings()

    def by(self, column: str) -> dict[str, Evaluation]:
        return subgroup_results(self.predictor.layout, self.table, self.cohort, self.held, column)

    def recalibrated(self, population: str) -> Predictor:
        """The same members under a new calibration, with its results cross-validated here."""
        old, rows = self.predictor, self.cohort.rows
        layout, seed = old.layout, old.settings.seed
        if self.is_own_data:
            raise ClinriskError(f"{OWN_DATA} Recalibrate to other patients.")
        if rows.effective_size < FEWEST_TO_RECALIBRATE:
            raise ClinriskError(
                f"Recalibration needs at least {FEWEST_TO_RECALIBRATE} rows with each outcome, or "
                f"{5 * FEWEST_TO_RECALIBRATE} scores. Add patients."
            )
        if not population.strip():
            raise ClinriskError("Say who these patients are: clinicians read it with each result.")
        held = cross_validate(
            rows,
            k_fold(rows, FOLDS, seed),
            lambda fold: _calibrated_to(old.ensemble, rows.take(fold.training), seed),
        )
        step = (
            f"{date.today()}: recalibrated to {len(rows):,} rows of {population}. It was fitted to "
            f"{old.card.rows:,} rows of {old.schema.outcome.population or 'another population'}."
        )
        card = old.card.changed(
            **held_out_card_fields(layout, self.table, self.cohort, held)
            | {"blanks": old.card.blanks},
            outcome_mean=rows.outcome.mean(),
            method=f"{FOLDS}-fold cross-validation of the recalibration, on the new file. The "
            "saved model is recalibrated to all of its rows.",
            baseline=None,
            others={"the model before recalibration": held.compared_with(self.held.predicted)},
            warnings=(*old.card.warnings, *self.cohort.warnings(quote_cells=False)),
            privacy=[s.changed(notes=(*s.notes, UNCOVERED)) for s in old.card.privacy],
            lineage=(*old.card.lineage, step),
        )
        schema = old.schema.changed(outcome=old.schema.outcome.changed(population=population))
        ensemble = _calibrated_to(old.ensemble, rows, seed)
        return replace(old, ensemble=replace(ensemble, layout=Layout(schema)), card=card)


def _calibrated_to(ensemble: Ensemble, rows: Rows, seed: int) -> Ensemble:
    base, old = rows.outcome_type.link(rows.outcome.mean()), ensemble.calibration
    identity = Calibration(base=base, empty=old.empty, weights=old.weights)
    fresh = replace(ensemble, calibration=identity)
    return calibrate(fresh, [HeldOutFold(fresh, rows)], seed)
