"""Training for tests that need no card. A card costs up to five more runs."""

from clinrisk.base.progress import silent
from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.training.members import train_ensemble
from clinrisk.training.recipe import choose_settings


def ensemble_of(table, schema, **choices):
    layout = Layout(schema)
    rows = read_cohort(layout, table).rows
    return train_ensemble(layout, rows, choose_settings(choices, layout, rows), "cpu", silent)
