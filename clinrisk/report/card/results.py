"""How well a model did on held-out rows."""

import numpy as np
import pandas as pd
from scipy.special import logit

from clinrisk.data.outcomes import outcome_type_of
from clinrisk.evaluation.metrics import comparisons
from clinrisk.evaluation.thresholds import MEASURES, at_band_edges, default_edge
from clinrisk.report.blocks import (
    Block,
    Figures,
    Heading,
    comparison_blocks,
    evaluation_blocks,
    facts,
    subgroup_block,
)
from clinrisk.report.figures import performance
from clinrisk.report.figures.curves import risk_group_curves
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema

FROM_BANDS = (
    "The curves are drawn from bands of held-out results, each with at least 10 rows of either "
    "outcome, and are exact at the bands' edges."
)
ESTIMATED_COUNTS = "These counts are estimates, which share out the censored rows by their risk."
# The other measures depend on the prevalence, which a case-control sample doesn't give.
FREE_OF_PREVALENCE: tuple[str, ...] = ("balanced_accuracy", "recall", "negative_recall")


def headline(card: Card, schema: Schema) -> list[Block]:
    blocks = [
        Heading("Performance on held-out rows", "12e, 16, 23a"),
        card.method,
        *evaluation_blocks(card.evaluation, card.half_blank),
    ]
    for other, comparison in comparisons(card, schema).items():
        blocks += [Heading(f"Against {other}", "23a"), *comparison_blocks(comparison, other)]
    return blocks


def calibration(card: Card, schema: Schema) -> list[Block]:
    if not card.bands:
        return []
    if not outcome_type_of(schema.outcome).has_classes:
        plot = performance.score_calibration(card.bands, schema.outcome.unit)
        return [Heading("Calibration", "23a"), Figures({"Observed against predicted": plot})]
    plots = {
        "Calibration": performance.calibration_plot(card.bands, card.raw_bands),
        "Risks by outcome": performance.risks_by_outcome(card.bands),
    }
    return [
        Heading("Calibration and usefulness", "23a"),
        Figures(plots),
        "Net benefit depends on the prevalence, which a case-control sample doesn't give."
        if schema.outcome.case_control
        else Figures({"Decision curve": performance.decision_curve(at_band_edges(card.bands))}),
        FROM_BANDS,
        *over_time(card, schema),
    ]


def over_time(card: Card, schema: Schema) -> list[Block]:
    if not card.risk_groups:
        return []
    outcome = schema.outcome
    results = {outcome.duration(h.time): h.evaluation for h in card.earlier_horizons}
    results[outcome.duration(outcome.follow_up_needed or 0)] = card.evaluation
    return [
        Heading("Over time", "23a"),
        Figures(
            {"Predicted and observed, by risk group": risk_group_curves(card.risk_groups, outcome)}
        ),
        "Rows are grouped by their risk at the horizon, from the lowest. Lines are the mean "
        "predictions, and points the Aalen-Johansen estimates with 95% intervals.",
        subgroup_block("Within", results),
    ]


def threshold_label(card: Card, schema: Schema, threshold: float) -> str:
    """A threshold on the sample's own risks, in the terms of the result that the model gives."""
    if not schema.outcome.case_control:
        return f"{100 * threshold:.4g}%"
    return f"{np.exp(logit(threshold) - logit(card.outcome_mean)):.4g}× the average odds"


def at_threshold(card: Card, schema: Schema, chosen: int | None = None) -> list[Block]:
    """`chosen` is a band; those in it or above it are flagged."""
    edges = at_band_edges(card.bands)
    default = default_edge(edges, card.outcome_mean)
    chosen = default if chosen is None else chosen
    found = edges.iloc[chosen]
    usual, shown = (threshold_label(card, schema, edges["threshold"][n]) for n in (default, chosen))
    tp, fp, fn, tn = (f"{found[cell]:,.0f}" for cell in ("tp", "fp", "fn", "tn"))
    matrix = [("With the event", tp, fn), ("Without it", fp, tn)]
    figures = {"ROC curve": performance.roc_curve(edges, chosen)}
    if schema.outcome.case_control:
        names, nearest = FREE_OF_PREVALENCE, "an average person's odds"
    else:
        names, nearest = tuple(MEASURES), f"the prevalence ({card.outcome_mean:.1%})"
        figures["Precision and recall"] = performance.precision_recall_curve(edges, chosen)
    return [
        f"The default threshold, {usual}, is the band edge nearest {nearest}. It flags those at "
        "above-average risk, which for a calibrated model gives the best balanced accuracy, and it "
        "wasn't tuned on these rows. A clinical threshold should come from the harms of a miss and "
        "of a false alarm.",
        pd.DataFrame(matrix, columns=[f"At {shown}", "Flagged", "Not flagged"]),
        *([ESTIMATED_COUNTS] if schema.outcome.is_forecast else []),
        facts({MEASURES[name]: f"{found[name]:.3f}" for name in names}, "Measure", "Value"),
        Figures(figures),
    ]


def subgroups(card: Card) -> list[Block]:
    heading = Heading("Subgroups", "14, 23a")
    if not card.subgroups:
        return [heading, "None were recorded. A schema names them under 'subgroups'."]
    return [
        heading,
        "On held-out rows, with 95% intervals. Groups with under 10 rows of either outcome are "
        "pooled. AUROC within an age group is lower by nature, since age can't rank its members.",
        *(subgroup_block(column, groups) for column, groups in card.subgroups.items()),
    ]
