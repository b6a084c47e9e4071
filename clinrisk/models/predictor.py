"""A schema, a fitted model, its calibration and its card."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.durations import round_times
from clinrisk.base.errors import ClinriskError, Notify, python_warning
from clinrisk.base.files import StrPath, atomic_output
from clinrisk.data.answers import Answers, read_answers
from clinrisk.data.eligibility import exclusions
from clinrisk.data.encode import Encoder
from clinrisk.data.headers import Headers
from clinrisk.data.layout import Layout
from clinrisk.data.outcomes.base import OutcomeType
from clinrisk.data.outcomes.results import Result
from clinrisk.data.problems import joined_problems, problems_in_rows
from clinrisk.explain.likely import possible_answers
from clinrisk.explain.shapley import Predict
from clinrisk.explain.summary import CohortSummary
from clinrisk.models.bundle import SUMMARY_FILE, Bundle, damaged
from clinrisk.models.calibration import Calibration, ScoreDistortion
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.evaluate import Request, evaluation_report, synthetic_notice
from clinrisk.models.forecast import ForecastEnsemble
from clinrisk.models.hazard_calibration import HazardCalibration
from clinrisk.models.horizon import at_horizon
from clinrisk.models.outputs import explanation_report, flagged_answers, result_columns
from clinrisk.models.patients import Patients, named_table, patient_table, with_copies
from clinrisk.models.probe import OtherReleaseError
from clinrisk.models.short_form import ShortFormMapping
from clinrisk.models.storage import load_members, save_members
from clinrisk.models.unusual import Unusual, find_unusual
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema
from clinrisk.spec.settings import Settings
from clinrisk.tables.chunks import Chunks


@dataclass(frozen=True, repr=False)
class Predictor:
    """A trained model. Get one from `clinrisk.train` or `clinrisk.load`."""

    ensemble: Ensemble
    settings: Settings
    card: Card
    cohort_summary: CohortSummary

    @property
    def layout(self) -> Layout:
        return self.ensemble.layout

    @property
    def schema(self) -> Schema:
        """The questionnaire and the outcome that the model was trained on."""
        return self.layout.schema

    @property
    def outcome_type(self) -> OutcomeType:
        return self.layout.outcome_type

    @property
    def encoder(self) -> Encoder:
        return self.ensemble.encoder

    @property
    def parameters(self) -> int:
        return self.ensemble.parameters

    @property
    def is_short_form(self) -> bool:
        return self.ensemble.full is not None

    @property
    def has_attention(self) -> bool:
        return self.ensemble.has_attention

    @property
    def is_forecast(self) -> bool:
        return self.schema.outcome.is_forecast

    def at(self, horizon: float | None) -> "Predictor":
        """A forecast at an earlier horizon. Its card has the results at that time, if any."""
        if horizon is None:
            return self
        ensemble, card = at_horizon(self.ensemble, self.card, horizon)
        return replace(self, ensemble=ensemble, card=card)

    def curves(self, answers: Array) -> tuple[Array, Array]:
        """The times at which a forecast's curves bend, and the curves: (rows, causes, times)."""
        assert isinstance(self.ensemble, ForecastEnsemble)
        outcome, ends = self.schema.outcome, self.ensemble.grid.ends
        marked = round_times(outcome.follow_up_needed or 0, outcome.time_unit)
        times = np.unique([0, *marked, *(end for end in ends if end < marked[-1])])
        return times, self.ensemble.curves(answers, times)

    def attention(self, row: Array) -> Array:
        """One patient's attention weights, of shape (members, layers, heads, query, key)."""
        return self.ensemble.attention(row[None])[:, 0]

    def expected_outcome(self, answers: Array) -> Array:
        """The mean outcome of such patients in the training sample, whatever its design."""
        return self.ensemble.predict(answers)

    def __repr__(self) -> str:
        synthetic = ", synthetic" if self.schema.synthetic else ""
        return f"<Predictor: {self.settings.model}, {self.schema.outcome.text}{synthetic}>"

    def with_card(self, **fields: Any) -> "Predictor":
        return replace(self, card=self.card.changed(**fields))

    def predict(
        self,
        table: Patients,
        *,
        baseline_risk: float | None = None,
        horizon: float | None = None,
        with_columns: str | Sequence[str] = (),
        notify: Notify = python_warning,
    ) -> pd.DataFrame:
        """Score each row of a table.

        Args:
            table: A DataFrame with a row for each patient, or the path of such a table. Columns
                are matched by name or label, whatever their order or case. An absent column or
                an unusable cell counts as unknown, with a warning.
            baseline_risk: For a case-control model, the risk (0 to 1) before any answer is known.
            horizon: For a forecast, the time to give the risk by. By default it is the model's own,
                and it can't be later.
            with_columns: Columns of the table to copy into the results, such as the patient id.
            notify: Receives each warning's text.

        Returns:
            A DataFrame on the table's index, with `risk` (or `relative_odds`, or `prediction`
            with its 90% interval `low` and `high`), `answered`, `flags`, `competing_risk` if
            the model has a competing event, `action` if it has a threshold, and the copied columns.
            A patient whom the model is not for gets no number, and the reason in `flags`.

        Raises:
            ClinriskError: The table is neither a DataFrame nor a readable file, it has none of the
                model's columns or lacks one to copy, or the baseline or horizon doesn't apply.
        """
        given = [with_columns] if isinstance(with_columns, str) else with_columns
        copied = list(map(str, given))
        table = patient_table(self.schema, table, notify, copied)
        (frame,) = self.at(horizon).predict_chunks(Chunks([table]), baseline_risk, notify, copied)
        return frame

    def predict_chunks(
        self,
        chunks: Chunks,
        baseline_risk: float | None,
        notify: Notify,
        copied: Sequence[str] = (),
    ) -> Iterator[pd.DataFrame]:
        """The results for each piece of a file, and at the end the warnings for all of them."""
        summary, rows, headers = Answers(self.layout.blank(0)), 0, Headers(self.schema)
        notes: list[str] = []
        for table in chunks.tables:
            named, notes = headers.renamed(table), headers.notes(table)
            names = dict(zip(table.columns, named.columns, strict=True))
            distinct = {names[name]: own for name, own in chunks.distinct.items()}
            answers = read_answers(self.layout, named, distinct)
            frame = pd.DataFrame(result_columns(self, answers, baseline_risk, named))
            yield with_copies(frame, table, copied, notes).set_axis(table.index)
            summary.problems = joined_problems(summary.problems, answers.problems, rows)
            summary.limits = joined_problems(summary.limits, answers.limits, rows)
            summary.absent, rows = answers.absent, rows + len(table)
        for message in notes + summary.warnings() + synthetic_notice(self.schema):
            notify(message)

    def unusual(self, answers: Array) -> list[Unusual]:
        """The answers of which the training data says little or nothing, for a form or a file."""
        rare_levels = self.cohort_summary.rare_levels
        return list(find_unusual(self.layout, self.encoder, rare_levels, answers))

    def result(self, answers: Array, baseline_risk: float | None = None) -> Result:
        """What may be reported for an answer matrix."""
        result = self.ensemble.result(answers)
        if baseline_risk is None:
            return result
        return self.outcome_type.with_baseline(result, baseline_risk)

    def headline(self, baseline_risk: float | None = None) -> Predict:
        """The function that gives the number to explain: a risk wherever there is one."""
        return lambda answers: self.result(answers, baseline_risk).headline

    def explain(
        self,
        table: Patients,
        row: int = 1,
        *,
        baseline_risk: float | None = None,
        horizon: float | None = None,
        notify: Notify = python_warning,
    ) -> dict[str, Any]:
        """Split one row's result into the empty form's and a Shapley value for each question.

        Args:
            table: A row for each patient, as for `predict`.
            row: The position of the row to explain, counted from 1.
            baseline_risk: For a case-control model, the risk (0 to 1) before any answer is known.
            horizon: For a forecast, the time of the risk to explain, as for `predict`.
            notify: Receives each warning's text.

        Returns:
            The result under `predict`'s name for it, `baseline`, `contributions` by question,
            `options` by checkbox group, `attention` (None for other kinds) and `notes`, which
            include the row's flags.

        Raises:
            ClinriskError: There is no such row, or `predict` would refuse the table.
        """
        if horizon is not None:
            return self.at(horizon).explain(table, row, baseline_risk=baseline_risk, notify=notify)
        table = named_table(self.schema, table, notify)
        if not 1 <= row <= len(table):
            raise ClinriskError(f"Choose a row from 1 to {len(table):,}, got {row}.")
        chosen, read = np.arange(len(table)) == row - 1, read_answers(self.layout, table)
        answers = read.of_rows(chosen)
        if reason := exclusions(self.layout, answers.values)[0]:
            raise ClinriskError(f"The model is not for the patient in row {row}. {reason}")
        for message in answers.warnings():
            notify(message)
        flagged = problems_in_rows(flagged_answers(self, read, table), chosen)
        return explanation_report(self, answers.values[0], flagged, baseline_risk)

    def evaluate(
        self,
        table: Patients,
        *,
        horizon: float | None = None,
        compare: str | Sequence[str] = (),
        by: str | Sequence[str] = (),
        keep: str | Sequence[str] = (),
        notify: Notify = python_warning,
    ) -> dict[str, Any]:
        """Measure discrimination and calibration, or a score's errors, on known outcomes.

        Args:
            table: The model's columns and its outcome, as a DataFrame or a path. Rows with a
                blank outcome are left out. Censoring is allowed for.
            horizon: For a forecast, the time to measure at, as for `predict`.
            compare: Columns that hold an existing score's risks or points.
            by: Columns to give results by.
            keep: Rules for the rows to use, such as "sex=F" or "year<1990".
            notify: Receives each warning's text.

        Returns:
            `n`, each statistic (None where it can't be computed), their 95% `intervals`, `notes`,
            and if asked for `compared` and `by`, as `clinrisk evaluate --json` prints them.

        Raises:
            ClinriskError: The outcome or a named column is absent or unreadable, or `predict` would
                refuse the table.
        """
        predictor, request = self.at(horizon), Request.of(compare, by, keep)
        named = request.named_table(predictor.schema, table, notify)
        return evaluation_report(predictor.ensemble, predictor.card, named, request, notify)

    def save(self, path: StrPath) -> None:
        """Write the model file, which `clinrisk.load` opens.

        Args:
            path: The file to write. An earlier file there is replaced only on success.

        Raises:
            ClinriskError: The file can't be written.
        """
        with atomic_output(path) as file:
            file.write(self.to_bundle().to_bytes())

    def to_bundle(self) -> Bundle:
        ensemble = self.ensemble
        fitted = {
            "encoder": ensemble.encoder.model_dump(mode="json"),
            "distortion": ensemble.distortion.model_dump(mode="json"),
            "hazards" if self.is_forecast else "calibration": ensemble.calibration.model_dump(
                mode="json"
            ),
            "full": ensemble.full and ensemble.full.model_dump(mode="json"),
        }
        weights = save_members(ensemble.members)
        weights[SUMMARY_FILE] = self.cohort_summary.to_bytes()
        return Bundle(self.schema, self.settings, self.card, fitted, weights)

    @classmethod
    def from_bundle(cls, bundle: Bundle, source: str) -> "Predictor":
        layout = Layout(bundle.schema)
        try:
            encoder = Encoder.model_validate(bundle.fitted["encoder"])
            stored = bundle.fitted.get("full")
            mapping = ShortFormMapping.model_validate(stored) if stored else None
            fitted_to = (Layout(mapping.form), mapping.encoder) if mapping else (layout, encoder)
            members = load_members(bundle.weights, *fitted_to, bundle.settings)
            distortion = ScoreDistortion.model_validate(bundle.fitted["distortion"])
            parts = layout, encoder, members, distortion
            if bundle.schema.outcome.is_forecast:
                hazards = HazardCalibration.model_validate(bundle.fitted["hazards"])
                ensemble: Ensemble = ForecastEnsemble(*parts, hazards, mapping)
            else:
                calibration = Calibration.model_validate(bundle.fitted["calibration"])
                ensemble = Ensemble(*parts, calibration, mapping)
            cohort_summary = CohortSummary.from_bytes(bundle.weights[SUMMARY_FILE])
            _check_consistency(ensemble, cohort_summary)
        except OtherReleaseError:
            raise
        except Exception as error:  # any mismatch between the parts, from torch or safetensors
            raise damaged(source, "its weights don't fit its description") from error
        return cls(ensemble, bundle.settings, bundle.card, cohort_summary)


def _check_consistency(ensemble: Ensemble, cohort_summary: CohortSummary) -> None:
    """Parts that don't fit together must fail as the file opens, and not at a patient."""
    layout, forms = ensemble.layout, ensemble.layout.blank(3)
    for item, values in zip(layout.items, possible_answers(ensemble.encoder), strict=True):
        if len(values) != (len(item.categories) or len(values)):
            raise ValueError("an item's levels differ from its scale's")
        forms[1:, item.index] = values[[0, -1]]
    calibration = ensemble.calibration
    if bool(calibration.margins) != layout.outcome_type.has_interval:
        raise ValueError("the prediction intervals don't suit the outcome")
    if isinstance(ensemble, ForecastEnsemble):
        ends, outcome = np.array([0, *ensemble.grid.ends]), layout.schema.outcome
        if (np.diff(ends) <= 0).any() or not 0 < (outcome.follow_up_needed or 0) <= ends[-1]:
            raise ValueError("the intervals don't reach the horizon")
    with np.errstate(all="ignore"):
        results = list(vars(ensemble.result(forms)).values())
    cohort_summary.classes.chances(ensemble.encoder, forms)
    if not np.isfinite(results).all() or len(calibration.weights) != len(layout.items):
        raise ValueError("the weights are not finite, or not one for each item")
