"""Training for tests that need no card. A card costs up to five more runs."""

from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.training.trainer import Trainer


def ensemble_of(table, schema, **choices):
    layout = Layout(schema)
    rows = read_cohort(layout, table).rows
    return Trainer("cpu").train(layout, rows, choices)
