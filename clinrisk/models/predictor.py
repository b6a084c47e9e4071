"""A schema, a fitted model, its calibration and its card."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, Notify, python_warning
from clinrisk.base.files import StrPath, atomic_output
from clinrisk.data.answers import Answers, joined_problems, read_answers
from clinrisk.data.cohort import read_cohort
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.evaluation.metrics import RISK_METRICS, SCORE_METRICS, evaluate
from clinrisk.explain.likely import possible_answers
from clinrisk.explain.shapley import Predict, explain
from clinrisk.explain.summary import CohortSummary
from clinrisk.models.bundle import Bundle, damaged
from clinrisk.models.calibration import Calibration, ScoreTransform
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.probe import OtherReleaseError
from clinrisk.models.short_form import ShortFormMapping
from clinrisk.models.storage import load_members, save_members
from clinrisk.spec.card import Card, Evaluation
from clinrisk.spec.schema import SYNTHETIC, Schema
from clinrisk.spec.settings import Settings
from clinrisk.tables.chunks import Chunks

CASE_CONTROL = (
    "This is a case-control model. Its AUROC and calibration slope carry over to other samples; "
    "the other figures hold only at the study's own share of cases."
)
SUMMARY_FILE = "insights.safetensors"
NO_ANSWERS = "no usable answers: this is the population's figure"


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
        return self.layout.schema

    def __repr__(self) -> str:
        synthetic = ", synthetic" * self.schema.synthetic
        return f"<Predictor: {self.settings.model}, {self.schema.outcome.text}{synthetic}>"

    def with_card(self, **fields: Any) -> "Predictor":
        return replace(self, card=self.card.changed(**fields))

    def predict(
        self,
        table: pd.DataFrame,
        *,
        baseline_risk: float | None = None,
        notify: Notify = python_warning,
    ) -> pd.DataFrame:
        """A row for each of the table's, on the same index.

        The columns are `risk` (or `relative_odds`, or `prediction` with `low` and `high`),
        `answered` and `flags`.
        Absent columns and unusable cells count as unknown, and are reported to `notify`.
        """
        (frame,) = self.predict_chunks(Chunks([table]), baseline_risk, notify)
        return frame

    def predict_chunks(
        self, chunks: Chunks, baseline_risk: float | None, notify: Notify
    ) -> Iterator[pd.DataFrame]:
        """The results for each piece of a file, and at the end the warnings for all of them."""
        summary, rows = Answers(self.layout.blank(0)), 0
        for table in chunks.tables:
            answers = read_answers(self.layout, table, chunks.distinct)
            yield self._predicted(answers, baseline_risk).set_axis(table.index)
            summary.problems = joined_problems(summary.problems, answers.problems, rows)
            summary.absent, rows = answers.absent, rows + len(table)
        for message in summary.warnings() + [SYNTHETIC] * self.schema.synthetic:
            notify(message)

    def _predicted(self, answers: Answers, baseline_risk: float | None) -> pd.DataFrame:
        results = self.results(answers.values, baseline_risk)
        if "prediction" in results:
            results["low"], results["high"] = self.ensemble.interval(
                answers.values, results["prediction"]
            )
        answered, flags = self.layout.questions_answered(answers.values), answers.flags()
        flags[answered == 0] = [
            f"{flag}; {NO_ANSWERS}".lstrip("; ") for flag in flags[answered == 0]
        ]
        frame = pd.DataFrame({**results, "answered": answered, "flags": flags})
        if self.schema.synthetic:
            frame["note"] = SYNTHETIC
        return frame

    def results(self, answers: Array, baseline_risk: float | None = None) -> dict[str, Array]:
        """What may honestly be reported for an answer matrix, by column name."""
        outcome = self.schema.outcome
        if baseline_risk is not None and not outcome.case_control:
            raise ClinriskError(
                "A baseline risk applies only to a case-control model, and this is not one. "
                "Leave the baseline out."
            )
        if baseline_risk is not None and not 0 < baseline_risk < 1:
            raise ClinriskError(
                f"The baseline risk must lie between 0 and 1 (0.02 for 2%), got {baseline_risk:g}."
            )
        if not outcome.case_control:
            name = "risk" if outcome.kind == "binary" else "prediction"
            return {name: self.ensemble.predict(answers)}
        # The sample's own odds were set by the study's design, so they are divided out.
        log_ratio = self.ensemble.linear(answers) - self.ensemble.calibration.base
        results = {"relative_odds": np.exp(log_ratio)}
        if baseline_risk is not None:
            results["risk"] = expit(logit(baseline_risk) + log_ratio)
        return results

    def headline(self, baseline_risk: float | None = None) -> Predict:
        """The function that gives the number to explain: a risk wherever there is one."""
        return lambda answers: list(self.results(answers, baseline_risk).values())[-1]

    def explain(
        self,
        table: pd.DataFrame,
        row: int = 1,
        *,
        baseline_risk: float | None = None,
        notify: Notify = python_warning,
    ) -> dict[str, Any]:
        """One row's result as the empty form's plus a contribution from each question.

        Rows count from 1. The keys are those of `clinrisk explain --json`.
        """
        if not 1 <= row <= len(table):
            raise ClinriskError(f"Choose a row from 1 to {len(table):,}, got {row}.")
        layout, names = self.layout, [question.name for question in self.schema.questions]
        answers = read_answers(layout, table).of_rows(np.arange(len(table)) == row - 1)
        for message in answers.warnings():
            notify(message)
        results = self.results(answers.values, baseline_risk)
        found = explain(layout, self.headline(baseline_risk), answers.values[0])
        options: dict[str, dict[str, float]] = {}
        for item in layout.items:
            if item.option:
                options.setdefault(item.question.name, {})[item.option.name] = float(
                    found.by_item[item.index]
                )
        attention = None
        if self.ensemble.has_attention:
            weights = self.ensemble.attention(answers.values).mean(axis=(0, 1, 2, 3))
            attention = {"questions": names, "weights": weights.tolist()}
        return {
            **{name: float(values[0]) for name, values in results.items()},
            "baseline": found.baseline,
            "contributions": dict(zip(names, found.by_question(layout).tolist(), strict=True)),
            "options": options,
            "attention": attention,
            "notes": [SYNTHETIC] * self.schema.synthetic,
        }

    def evaluate(self, table: pd.DataFrame, *, notify: Notify = python_warning) -> dict[str, Any]:
        """Statistics on a table with known outcomes. One that can't be computed is None."""
        cohort = read_cohort(self.layout, table)
        for message in cohort.warnings():
            notify(message)
        predicted = self.ensemble.predict(cohort.answers)
        score_mean = self.card.outcome_mean if self.schema.outcome.kind == "numeric" else None
        interval = () if score_mean is None else self.ensemble.interval(cohort.answers, predicted)
        evaluation = evaluate(cohort.outcome, predicted, cohort.patients, score_mean, interval)
        return flat_report(evaluation, self.schema)

    def save(self, path: StrPath) -> None:
        with atomic_output(path) as file:
            file.write(self.to_bundle().to_bytes())

    def to_bundle(self) -> Bundle:
        ensemble = self.ensemble
        fitted = {
            "encoder": ensemble.encoder.model_dump(mode="json"),
            "distortion": ensemble.distortion.model_dump(mode="json"),
            "calibration": ensemble.calibration.model_dump(mode="json"),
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
            full = (
                ShortFormMapping.model_validate(own) if (own := bundle.fitted.get("full")) else None
            )
            fitted_to = (Layout(full.form), full.encoder) if full else (layout, encoder)
            members = load_members(bundle.weights, *fitted_to, bundle.settings)
            distortion = ScoreTransform.model_validate(bundle.fitted["distortion"])
            calibration = Calibration.model_validate(bundle.fitted["calibration"])
            ensemble = Ensemble(layout, encoder, members, distortion, calibration, full)
            cohort_summary = CohortSummary.from_bytes(bundle.weights[SUMMARY_FILE])
            _try_out(ensemble, cohort_summary)
        except OtherReleaseError:
            raise
        except Exception as error:  # any mismatch between the parts, from torch or safetensors
            raise damaged(source, "its weights don't fit its description") from error
        return cls(ensemble, bundle.settings, bundle.card, cohort_summary)


def _try_out(ensemble: Ensemble, cohort_summary: CohortSummary) -> None:
    """Parts that don't fit together must fail as the file opens, and not at a patient."""
    layout, forms = ensemble.layout, ensemble.layout.blank(3)
    for item, values in zip(layout.items, possible_answers(ensemble.encoder), strict=True):
        if len(values) != (len(item.categories) or len(values)):
            raise ValueError("an item's levels differ from its scale's")
        forms[1:, item.index] = values[[0, -1]]
    with np.errstate(all="ignore"):
        results = ensemble.predict(forms)
        results = results if layout.is_binary else ensemble.interval(forms, results)
    cohort_summary.classes.chances(ensemble.encoder, forms)
    if not np.isfinite(results).all() or len(ensemble.calibration.weights) != len(layout.items):
        raise ValueError("the weights are not finite, or not one for each item")


def flat_report(evaluation: Evaluation, schema: Schema) -> dict[str, Any]:
    """An evaluation under the documented JSON keys."""
    metrics = evaluation.metrics
    names = SCORE_METRICS if evaluation.events is None else RISK_METRICS
    notes = [SYNTHETIC] * schema.synthetic + [CASE_CONTROL] * schema.outcome.case_control
    return {
        "n": evaluation.n,
        **({} if evaluation.events is None else {"events": evaluation.events}),
        **{name: metrics[name].value if name in metrics else None for name in names},
        "intervals": {name: [metric.low, metric.high] for name, metric in metrics.items()},
        "notes": [*notes, *evaluation.notes],
    }
