"""What a card opens on: a verdict, the headline figures, three curves and a threshold."""

import numpy as np
import pandas as pd
from scipy.special import logit

from clinrisk.evaluation.metrics import METRIC_TITLES, RANKING, clear_differences, comparisons
from clinrisk.evaluation.readiness import against_chance
from clinrisk.evaluation.subgroups import miscalibration
from clinrisk.evaluation.thresholds import (
    MEASURES,
    at_band_edges,
    default_edge,
    diagnostic_accuracy,
)
from clinrisk.outcomes import outcome_type_of
from clinrisk.report.blocks import Block, Figures, Finding, Folded, Highlights, facts, with_interval
from clinrisk.report.figures import performance
from clinrisk.report.wording import wording_of
from clinrisk.report.words import UNMEASURED
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema

HEADLINE_METRICS = ("auroc", "calibration_slope", "brier", "mae", "dummy_mae", "coverage")
FROM_BANDS = (
    "The curves are drawn from bands of these results, each with at least 10 rows of either "
    "outcome. The calibration curve is a spline through them, with its 95% band."
)
ESTIMATED_COUNTS = "These counts are estimates, which share out the censored rows by their risk."
# The other measures depend on the prevalence, which a case-control sample doesn't give.
FREE_OF_PREVALENCE = ("Sensitivity", "Specificity", MEASURES["balanced_accuracy"])


def has_threshold(card: Card, schema: Schema) -> bool:
    return outcome_type_of(schema.outcome).has_classes and len(card.bands) > 1


def overall_verdict(card: Card, schema: Schema) -> str:
    """Against chance, on calibration, and against every baseline and score, in one sentence."""
    if not card.evaluation.metrics:
        return UNMEASURED
    by_finding: dict[str, list[str]] = {
        "beats": [],
        "is not clearly better than": [],
        "is worse than": [],
    }
    for other, comparison in comparisons(card, schema).items():
        better, worse = clear_differences(comparison)
        if bool(better) == bool(worse):
            by_finding["is not clearly better than"].append(other)
        else:
            only = " (in log loss only)" if better + worse == ["log loss"] else ""
            only = " (in ranking)" if comparison.differences.keys() <= set(RANKING) else only
            by_finding["beats" if better else "is worse than"].append(other + only)
    against = [
        f"{finding} {' and '.join(others)}" for finding, others in by_finding.items() if others
    ]
    if against_chance(card).is_concern:
        against = ["is no better than chance"]
    fault = miscalibration(card.evaluation) or "show no marked miscalibration"
    return (
        f"On {card.evaluation.n:,} rows, this model "
        f"{' but '.join(against) or 'is better than chance'}, and its results {fault}."
    )


def headline_figures(card: Card, schema: Schema) -> dict[str, tuple[str, str]]:
    """Each figure's value and a line of detail, by its title."""
    metrics = card.evaluation.metrics
    figures = {
        METRIC_TITLES[name]: (
            f"{own.value:#.3g}",
            f"95% interval {own.low:#.3g} to {own.high:#.3g}",
        )
        for name in HEADLINE_METRICS
        if (own := metrics.get(name))
    }
    if "observed_rate" in metrics and not schema.outcome.case_control:
        rates = f"{metrics['mean_risk'].value:.1%} / {metrics['observed_rate'].value:.1%}"
        figures["Predicted / observed"] = (
            rates,
            f"{card.evaluation.events:,} events{wording_of(schema).by_when}",
        )
    return figures


def opening(card: Card, schema: Schema, chosen: int | None = None) -> list[Block]:
    """`chosen` is the threshold's band, which the ROC curve marks."""
    figures, outcome_type = headline_figures(card, schema), outcome_type_of(schema.outcome)
    blocks: list[Block] = [Finding(overall_verdict(card, schema)), Highlights(figures)]
    if not card.bands:
        return blocks
    plots = {"Calibration": performance.smooth_plot({"This model": card.bands}, outcome_type)}
    if has_threshold(card, schema):
        edges = at_band_edges(card.bands)
        chosen = default_threshold(card, schema) if chosen is None else chosen
        plots["ROC curve"] = performance.roc_curve({"This model": edges}, chosen)
        if not schema.outcome.case_control:
            plots["Decision curve"] = performance.decision_curve({"This model": edges})
    return [*blocks, Figures(plots), FROM_BANDS]


def default_threshold(card: Card, schema: Schema) -> int:
    action = schema.outcome.action
    return default_edge(
        at_band_edges(card.bands), action.threshold if action else card.outcome_mean
    )


def threshold_label(card: Card, schema: Schema, threshold: float) -> str:
    """A threshold on the sample's own risks, in the terms of the result that the model gives."""
    if not schema.outcome.case_control:
        return f"{100 * threshold:.4g}%"
    return f"{np.exp(logit(threshold) - logit(card.outcome_mean)):.4g}× the average odds"


def _default_reason(card: Card, schema: Schema, usual: str) -> str:
    if action := schema.outcome.action:
        own = threshold_label(card, schema, action.threshold)
        nearest = "" if own == usual else f" The nearest that these rows can show is {usual}."
        return f"The model's action threshold is {own}. {action.reason}{nearest}"
    nearest = f"the prevalence ({card.outcome_mean:.1%})"
    nearest = "an average person's odds" if schema.outcome.case_control else nearest
    return (
        f"The default threshold, {usual}, is the band edge nearest {nearest}. It flags those at "
        "above-average risk, which for a calibrated model gives the best balanced accuracy, and it "
        "wasn't tuned on these rows. A clinical threshold should come from the harms of a miss and "
        "of a false alarm."
    )


def at_threshold(card: Card, schema: Schema, chosen: int | None = None) -> list[Block]:
    """`chosen` is a band; those in it or above it are flagged."""
    edges, default = at_band_edges(card.bands), default_threshold(card, schema)
    chosen = default if chosen is None else chosen
    found = edges.iloc[chosen]
    usual, shown = (threshold_label(card, schema, edges["threshold"][n]) for n in (default, chosen))
    leading = {
        name: with_interval(own) for name, own in diagnostic_accuracy(card.bands, chosen).items()
    }
    others = {title: f"{found[name]:.3f}" for name, title in MEASURES.items()}
    folded: list[Block] = []
    if schema.outcome.case_control:
        leading, others = (
            {k: v for k, v in part.items() if k in FREE_OF_PREVALENCE} for part in (leading, others)
        )
    else:
        folded.append(
            Figures({"Precision and recall": performance.precision_recall_curve(edges, chosen)})
        )
    tp, fp, fn, tn = (f"{found[cell]:,.0f}" for cell in ("tp", "fp", "fn", "tn"))
    matrix = [("With the event", tp, fn), ("Without it", fp, tn)]
    return [
        facts(dict(leading), f"At {shown}", "Value (95% interval)"),
        pd.DataFrame(matrix, columns=[f"At {shown}", "Flagged", "Not flagged"]),
        *([ESTIMATED_COUNTS] if schema.outcome.is_forecast else []),
        _default_reason(card, schema, usual),
        Folded(
            "Accuracy, F1 and other measures", [facts(dict(others), "Measure", "Value"), *folded]
        ),
    ]
