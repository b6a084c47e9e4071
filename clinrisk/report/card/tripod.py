"""Which items of the TRIPOD+AI checklist (BMJ 2024;385:e078378) a card fills."""

import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.report.blocks import Block, Heading

FILLED, PARTLY, AUTHORS = "Filled", "In part", "Authors must write"


def checklist(predictor: Predictor) -> list[Block]:
    card, schema, development = predictor.card, predictor.schema, predictor.card.development

    def given(value: object, section: str) -> str:
        return section if value else ""

    # Each item with the section that answers it, if any, and what is left for the authors.
    items = [
        ("1, 2", "Title and abstract", "", "Both"),
        (
            "3, 4",
            "Background and objectives",
            given(schema.outcome.population, "Purpose"),
            "The context, inequalities and aims",
        ),
        ("5", "Source of the data", given(schema.credit, "Purpose"), "The design, and its dates"),
        (
            "6",
            "Participants",
            given(card.rows_left_out, "Training sample"),
            "The setting, eligibility and treatments",
        ),
        ("7", "Data preparation", "Training sample; Warnings", "Anything done before the upload"),
        ("8", "Outcome", "Purpose; Training sample", "How it was assessed, and any blinding"),
        ("9", "Predictors", "Predictors; Columns left out", "How they were chosen and measured"),
        ("10", "Sample size", "Training sample; Warnings", "How the size was arrived at"),
        ("11", "Missing data", "Predictors; Model and settings", ""),
        (
            "12",
            "Analysis",
            "Performance; Model and settings",
            "How the sampling weights were derived" if schema.weight else "",
        ),
        ("13", "Class imbalance", "Model and settings", ""),
        ("14", "Fairness", given(development.subgroups, "Subgroups"), "Why these groups"),
        ("15", "The model's output", "Purpose; At a threshold", ""),
        (
            "16",
            "Training against evaluation data",
            "Performance",
            "Differences in any validation file",
        ),
        ("17 to 19", "Ethics, open science and patient involvement", "", "All"),
        ("20", "Participants' characteristics", given(card.table_one, "Table 1"), "A flow diagram"),
        ("21", "Numbers in each analysis", "Training sample; Performance", ""),
        (
            "22",
            "The full model",
            "The equation" if predictor.settings.kind.has_equation else "Effects",
            "Where the model file is shared",
        ),
        ("23a", "Performance", given(development.evaluation.metrics, "Summary; Performance"), ""),
        ("23b", "Differences between sites", given(development.by_site, "Each site held out"), ""),
        ("24", "Updating", given(card.recalibration, "Recalibration sample"), ""),
        ("25", "Interpretation", "", "All"),
        ("26", "Limitations", "Limits", "Those of the study itself"),
        ("27", "Use in care", "Purpose; Limits", "The expertise needed, and further research"),
    ]
    lines = []
    for number, topic, section, rest in items:
        if section:
            lines.append((number, topic, PARTLY if rest else FILLED, section, rest))
        else:
            lines.append((number, topic, AUTHORS, "", "All that applies"))
    table = pd.DataFrame(lines, columns=["Item", "Topic", "Status", "Section", "For the authors"])
    return [Heading("TRIPOD+AI checklist"), table]
