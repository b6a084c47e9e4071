import numpy as np
import pandas as pd
import pytest

from clinrisk.data.answers import read_answers
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.layout import Layout


@pytest.mark.parametrize(
    ("name", "expected"),
    [("grade", [0, 0, 1, 1, np.nan, np.nan]), ("ward", [np.nan, 0, 1, np.nan, np.nan, np.nan])],
)
def test_a_grade_just_beyond_those_seen_counts_as_the_nearest_and_is_flagged(name, expected):
    table = pd.DataFrame({name: [2, 3, 3] * 40, "ill": [0, 1] * 60})
    layout = Layout(resolve_schema(table, None, SchemaHints(target="ill")))
    read = read_answers(layout, pd.DataFrame({name: [1, 2, 3, 4, 0, 9]}))
    np.testing.assert_array_equal(read.values[:, 0], expected)
    assert [bool(flag) for flag in read.flags()] == [True, False, False, True, True, True]
