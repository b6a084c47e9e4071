"""Small exports, written as text and read as a user's file is."""

import io

import numpy as np
import pandas as pd

from clinrisk import read_table
from clinrisk.data.answers import read_answers
from clinrisk.data.checks.inspection import inspect_table
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.layout import Layout

ROWS = 240


def as_file(columns, dictionary=None):
    text = pd.DataFrame(columns).to_csv(index=False)
    fields = dictionary and io.BytesIO(dictionary.encode())
    return read_table(io.BytesIO(text.encode()), dictionary=fields, notify=print)


def export(columns, dictionary=None, rows=ROWS):
    """Each column's cells repeat to fill the rows. An outcome `y` and a `bmi` are added."""
    rng = np.random.default_rng(0)
    added = {"y": rng.integers(0, 2, rows), "bmi": rng.normal(27, 4, rows).round(1)}
    filled = {name: np.resize(np.array(cells, object), rows) for name, cells in columns.items()}
    return as_file(filled | {k: v for k, v in added.items() if k not in filled}, dictionary)


def inspected(table, **hints):
    return inspect_table(table, resolve_schema(table, None, SchemaHints(**{"target": "y"} | hints)))


def labels(question):
    return [level.label for level in question.levels]


def read(schema, name, columns):
    """One question's answers in a new file, and each row's flags."""
    layout = Layout(schema)
    answers = read_answers(layout, as_file(columns | {"bmi": 25}))
    return answers.values[:, [item.index for item in layout.by_question[name]]], answers.flags()
