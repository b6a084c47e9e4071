"""Keeps a schema's description of its first data from being told of other data."""

import pandas as pd

from clinrisk.base.errors import ClinriskError, Notify
from clinrisk.base.notices import Cure, Notice
from clinrisk.data.cohort import read_cohort
from clinrisk.data.infer.design import without_absent
from clinrisk.data.layout import Layout
from clinrisk.data.measured import refuse_unlike_follow_up
from clinrisk.evaluation.own_data import has_checksum, has_same_counts, is_protected_training_file
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema
from clinrisk.workspace.catalog import Entry, shipped_names
from clinrisk.workspace.models import SHIPPED

OTHER_FILE = "This is not the file that the model was trained on, as far as can be told"


def for_other_data(
    schema: Schema, population: str = "", cause: str = OTHER_FILE
) -> tuple[Schema, list[str]]:
    """The schema without what described its first data, and a warning of what it loses."""
    outcome, scores = schema.outcome, schema.published_scores
    texts = {
        "population": "" if population else outcome.population,
        "credit": schema.credit,
        "summary": schema.summary,
        "caveat on the existing score": any(score.caveat for score in scores.values()),
    }
    lost = ", ".join(name for name, text in texts.items() if text)
    warning = f"{cause}, so the new model drops what described that file: its {lost}."
    if not population:
        warning = Notice(warning, " Say who these patients are", Cure("population"), ".")
    new = schema.changed(
        credit="",
        summary="",
        outcome=outcome.changed(population=population),
        published_scores={column: score.changed(caveat="") for column, score in scores.items()},
    )
    return new, [warning] if lost else []


def described_for(
    table: pd.DataFrame,
    schema: Schema,
    notify: Notify,
    population: str | None = None,
    card: Card | None = None,
) -> Schema:
    """The schema to train with on this table. `card` is of the model that the schema comes from.

    A description that no model is known to have is the user's own, and stays.
    """
    population = (population or "").strip()
    cards = [card] if card else _shipped_cards(schema)
    if cards and not _is_data_of(cards, schema, table):
        cause = "This is not the file that the schema describes, as far as can be told"
        schema, warnings = for_other_data(schema, population, cause)
        for warning in warnings:
            notify(warning)
    return schema.changed(
        outcome=schema.outcome.changed(population=population or schema.outcome.population)
    )


def refuse_other_time_unit(table: pd.DataFrame, schema: Schema, card: Card | None = None) -> None:
    """A schema's time unit is that of its first data, and is not assumed of unlike times."""
    if schema.outcome.is_forecast and (cards := [card] if card else _shipped_cards(schema)):
        try:
            cohort = read_cohort(Layout(without_absent(schema, table)), table)
        except ClinriskError:
            return
        refuse_unlike_follow_up(cohort, cards[0])


def _shipped_cards(schema: Schema) -> list[Card]:
    """The cards of the shipped models whose description of real data the schema repeats."""
    if schema.synthetic or not (schema.credit and schema.outcome.population):
        return []
    bundles = (Entry(name, SHIPPED).bundle for name in shipped_names())
    return [
        bundle.card
        for bundle in bundles
        if bundle.schema.credit == schema.credit
        and bundle.schema.outcome.population == schema.outcome.population
    ]


def _is_data_of(cards: list[Card], schema: Schema, table: pd.DataFrame) -> bool:
    try:
        rows = read_cohort(Layout(schema.as_forecast()), table).rows
    except ClinriskError:
        return False
    # The counts still agree when a question is left out, which changes the checksum.
    return any(
        has_checksum(rows, card.data_checksum)
        or has_same_counts(rows, card)
        or is_protected_training_file(rows, card)
        for card in cards
    )
