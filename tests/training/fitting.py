"""Cheaper training for tests. A card costs up to five more runs, and as many of each baseline."""

from clinrisk.base.progress import silent
from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.training.trainer import Trainer
from clinrisk.training.validation import scheme
from clinrisk.training.validation.external import Validation
from clinrisk.workspace.training_records import training_record


def ensemble_of(table, schema, report=silent, **choices):
    layout = Layout(schema)
    rows = read_cohort(layout, table).rows
    return Trainer("cpu").train(layout, rows, choices, report)


def measure_on_one_split(monkeypatch):
    """Measures a small table as a larger one is, on one test set. The saved model is the same."""
    monkeypatch.setattr(scheme, "SMALL_TABLE", 0)
    monkeypatch.setattr(scheme, "FEWEST_TEST_EVENTS", 0)


def validation(model, table, **options):
    """As the commands and the pages make it, with the workspace's record of the training rows."""
    return Validation.of(model, table, training_record(model), **options)
