import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from clinrisk.data.cohort import read_cohort
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.layout import Layout
from clinrisk.evaluation.table_one import WITHHELD, table_one
from clinrisk.spec.schema import Schema
from tests.simulated_hazards import cohort


def lines(table, schema):
    layout = Layout(schema)
    found = table_one(layout, read_cohort(layout, table).rows)
    return pd.DataFrame(found.lines).set_index([0, 1]).set_axis(found.groups, axis=1)


def test_it_agrees_with_pandas():
    table = cohort(2_000).assign(marker=lambda table: table["marker"].mask(table["noise"] > 1))
    hints = SchemaHints(
        target="status", time="years", horizon=5, positive=["relapse"], competing=["death"]
    )
    found, events = (
        lines(table, resolve_schema(table, None, hints)),
        table.query("status == 'relapse' and years <= 5"),
    )
    median, low, high = events["marker"].quantile([0.5, 0.25, 0.75]).round(4)
    own = found["With the event"]
    assert own["marker", "Median (quartiles)"] == f"{median:g} ({low:g} to {high:g})"
    assert own["marker", "Blank"].startswith(f"{events['marker'].isna().sum()} ")
    assert own["frail"].iloc[-1] == f"{events['frail'].sum()} ({events['frail'].mean():.1%})"
    deaths = len(table.query("status == 'death' and years <= 5"))
    assert found["Overall"]["By the horizon", "Competing event"].startswith(f"{deaths} ")


SCHEMA = Schema(
    outcome={"column": "y", "positive": ["1"]},
    questions=[{"name": "x", "kind": "choice", "levels": ["a", "b", "c"]}],
)


@given(st.lists(st.sampled_from([0, 1, 4, 9, 10, 30, 70]), min_size=8, max_size=8))
def test_no_small_count_is_shown_or_left_alone_in_a_sum(counts):
    counts = np.reshape(counts, (2, 4)) + np.array([20, 0, 0, 0])
    table = pd.DataFrame(
        {
            "x": np.repeat(["a", "b", "c", None] * 2, counts.ravel()),
            "y": np.repeat([1, 0], counts.sum(axis=1)),
        }
    )
    cells = lines(table, SCHEMA).loc["x"]
    truth = np.column_stack([counts.sum(axis=0), *counts])[: len(cells)]
    hidden = cells.map(lambda cell: cell.startswith((WITHHELD, "up to"))).to_numpy()
    assert hidden[(truth > 0) & (truth < 10)].all()
    assert 1 not in hidden.sum(axis=0) and 1 not in hidden.sum(axis=1)
    assert [int(cell.split()[0]) for cell in cells.to_numpy()[~hidden]] == list(truth[~hidden])
