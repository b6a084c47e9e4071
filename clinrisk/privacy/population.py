"""Whom a retrained model describes: its parent's patients, or those of another file."""

from clinrisk.assessment.predictor import Predictor
from clinrisk.data.cohort import Cohort
from clinrisk.evaluation.own_data import has_checksum, is_protected_training_file
from clinrisk.spec.schema import Schema
from clinrisk.training.validation.overlap import find_overlap
from clinrisk.workspace.descriptions import for_other_data
from clinrisk.workspace.training_records import training_record

# A file counts as the training file if the matching rows are this share of both. A file of only the
# women in the training data, for example, does not count.
SAME_SHARE = 0.95


def is_training_file(predictor: Predictor, cohort: Cohort) -> bool:
    card, overlap = predictor.card, find_overlap(predictor, cohort, training_record(predictor))
    if overlap.seen.sum() >= SAME_SHARE * max(card.rows, len(cohort.rows)):
        return True
    return not overlap.unseen.any() and is_protected_training_file(cohort.rows, card)


def retrained_schema(
    predictor: Predictor, cohort: Cohort, population: str, *, same_file: bool
) -> tuple[Schema, list[str]]:
    """The schema of a model that is retrained on these rows, and a warning of what it loses."""
    schema, recalibration = predictor.schema, predictor.card.recalibration
    population, outcome = population.strip(), schema.outcome
    if same_file:
        population = population or predictor.training_population
        return schema.changed(outcome=outcome.changed(population=population)), []
    if recalibration and has_checksum(cohort.rows, recalibration.checksum):
        population = population or outcome.population
    return for_other_data(schema, population)
