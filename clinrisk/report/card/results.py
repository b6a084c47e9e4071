"""How well a model did, in full."""

from clinrisk.evaluation.metrics import comparisons, score_title
from clinrisk.evaluation.subgroups import miscalibrated_groups
from clinrisk.evaluation.thresholds import at_band_edges
from clinrisk.outcomes import outcome_type_of
from clinrisk.report.blocks import (
    Block,
    Figures,
    Finding,
    Folded,
    Heading,
    comparison_blocks,
    evaluation_blocks,
    subgroup_block,
)
from clinrisk.report.card.cohort import table_one_blocks
from clinrisk.report.card.summary import opening
from clinrisk.report.figures import performance as plots
from clinrisk.report.figures.curves import risk_group_curves
from clinrisk.report.figures.forest import forest_plot
from clinrisk.spec.card import WITHOUT_BASELINES, Card, ExistingScore, ExternalValidation
from clinrisk.spec.schema import Schema


def performance(card: Card, schema: Schema, rows: str = "held-out rows") -> list[Block]:
    blocks = [
        Heading(f"Performance on {rows}", "12e, 16, 23a"),
        card.method,
        *evaluation_blocks(card.evaluation, card.half_blank),
    ]
    scores = {score_title(schema, column): score for column, score in card.scores.items()}
    for other, comparison in comparisons(card, schema).items():
        blocks += [Heading(f"Against {other}", "23a"), *comparison_blocks(comparison, other)]
        blocks += [_beside(scores[other], other.strip("'"), schema)] if other in scores else []
    return [*blocks, *_by_site(card), *_over_time(card, schema), *_distributions(card, schema)]


def _beside(score: ExistingScore, name: str, schema: Schema) -> Figures:
    outcome_type, figures = outcome_type_of(schema.outcome), {}
    bands = {
        "This model": score.our_bands,
        name if name != "This model" else "The score": score.other_bands,
    }
    if not score.is_points:
        figures["Calibration"] = plots.smooth_plot(dict(bands), outcome_type)
    if outcome_type.has_classes:
        edges = {model: at_band_edges(own) for model, own in bands.items()}
        figures["ROC curves"] = plots.roc_curve(edges)
        if not (score.is_points or schema.outcome.case_control):
            figures["Decision curves"] = plots.decision_curve(edges)
    return Figures(figures)


def _by_site(card: Card) -> list[Block]:
    if not (found := card.by_site):
        return []
    results = found.sites | {
        "All, each held out": found.pooled,
        "All, split at random": card.evaluation,
    }
    return [
        Heading("Each site held out", "12d, 23b"),
        *map(Finding, miscalibrated_groups({found.column: found.sites})),
        Figures({f"Each value of '{found.column}', held out": forest_plot(results, 2)}, wide=True),
        f"The whole pipeline was run without each value of '{found.column}', and measured on it. "
        "A positive calibration intercept means that the risks there run low.",
        subgroup_block(found.column, results),
    ]


def _over_time(card: Card, schema: Schema) -> list[Block]:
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


def _distributions(card: Card, schema: Schema) -> list[Block]:
    if not (card.bands and outcome_type_of(schema.outcome).has_classes):
        return []
    figures = {
        "Observed rates, with 95% intervals": plots.calibration_plot(card.bands, card.raw_bands),
        "Risks by outcome": plots.risks_by_outcome(card.bands),
    }
    return [Heading("The spread of the risks", "23a"), Figures(figures)]


def as_validated(card: Card, found: ExternalValidation) -> Card:
    """The card with a validation's results in place of the training run's."""
    fields = {name: value for name, value in found if name != "population"}
    return card.changed(
        **fields,
        **WITHOUT_BASELINES,
        others={},
        half_blank=None,
        raw_bands=(),
        risk_groups=(),
        method="",
    )


def external(card: Card, schema: Schema) -> list[Block]:
    blocks: list[Block] = []
    for found in card.external:
        here = as_validated(card, found)
        details = [
            *performance(here, schema, found.population),
            *(subgroups(here) if here.subgroups else []),
        ]
        details += table_one_blocks(found.table_one, card.table_one)
        blocks += [Heading(f"Validation in {found.population}", "12g, 23a"), *opening(here, schema)]
        blocks += [*map(Finding, miscalibrated_groups(found.subgroups)), list(found.warnings)]
        blocks.append(Folded("All the results of this validation", details))
    return blocks


def subgroups(card: Card) -> list[Block]:
    heading = Heading("Subgroups", "14, 23a")
    if not card.subgroups:
        return [heading, "None were recorded. A schema names them under 'subgroups'."]
    return [
        heading,
        *map(Finding, miscalibrated_groups(card.subgroups)),
        "With 95% intervals. Groups with under 10 rows of either outcome are "
        "pooled. AUROC within an age group is lower by nature, since age can't rank its members.",
        *(subgroup_block(column, groups) for column, groups in card.subgroups.items()),
    ]
