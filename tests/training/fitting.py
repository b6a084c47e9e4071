"""Training for tests that need no card. A card costs up to five more runs."""

from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.training.trainer import Trainer
from clinrisk.training.validation.external import Validation
from clinrisk.workspace.training_records import training_record


def ensemble_of(table, schema, **choices):
    layout = Layout(schema)
    rows = read_cohort(layout, table).rows
    return Trainer("cpu").train(layout, rows, choices)


def validation(model, table, **options):
    """As the commands and the pages make it, with the workspace's record of the training rows."""
    return Validation.of(model, table, training_record(model), **options)
