"""The model card and the validation report, as documents."""

from clinrisk.assessment.predictor import Predictor
from clinrisk.report.blocks import Block, Heading
from clinrisk.report.card import description, results, summary
from clinrisk.report.card.cohort import table_one_blocks
from clinrisk.report.card.effects import direction_blocks, effect_blocks
from clinrisk.report.card.privacy import privacy
from clinrisk.report.card.tripod import checklist
from clinrisk.report.document import Document
from clinrisk.report.equation import equation_blocks
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema


def _opening(card: Card, schema: Schema, chosen: int | None) -> list[Block]:
    blocks = [Heading("Summary", "23a"), *summary.opening(card, schema, chosen)]
    if summary.has_threshold(card, schema):
        blocks += [
            Heading("At a threshold", "15, 23a"),
            *summary.at_threshold(card, schema, chosen),
        ]
    return blocks


def card_document(predictor: Predictor, name: str, chosen: int | None = None) -> Document:
    """`chosen` is the band of the threshold to report."""
    card, schema = predictor.card, predictor.schema
    blocks = [
        *_opening(card, schema, chosen),
        *description.purpose(predictor),
        *description.data(predictor),
        *results.performance(card, schema),
        *results.subgroups(card),
        *results.external(card, schema),
        Heading("Effects", "22"),
        *effect_blocks(predictor, predictor.layout.asked),
        *direction_blocks(predictor),
        *equation_blocks(predictor),
        *privacy(predictor),
        *description.method(predictor),
        *checklist(predictor),
    ]
    return Document(
        f"Model card: {schema.title or name}", f"{name}. {schema.summary}", schema, blocks
    )


def validation_document(predictor: Predictor, here: Card, name: str, file: str) -> Document:
    """`here` is the model's card with a validation file's patients and results."""
    schema = predictor.schema
    warnings: list[Block] = [Heading("Warnings", "7"), list(here.warnings)] if here.warnings else []
    blocks = [
        *_opening(here, schema, None),
        *warnings,
        *description.purpose(predictor)[:2],
        *table_one_blocks(here.table_one, predictor.card.table_one),
        *results.performance(here, schema, "this file"),
        *(results.subgroups(here) if here.subgroups else []),
    ]
    return Document(f"Validation: {schema.title or name}", f"{name}, on {file}.", schema, blocks)
