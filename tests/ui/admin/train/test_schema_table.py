import numpy as np
import pytest

from clinrisk.ui.admin.train.schema_table import apply_edit, schema_table
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.workspace.datasets import Upload
from tests.planted import planted_table


@pytest.fixture
def setup():
    setup = Setup()
    setup.use_table(Upload("d", b""), planted_table(300, 0).assign(sex=np.resize([1, 2, 9], 300)))
    setup.choose_target("ill")
    return setup


def edit(setup, name, heading, value):
    with setup.changing() as choices:
        apply_edit(choices, setup.schema(), name, heading, value)
    return schema_table(setup.schema()).set_index("Column").loc[name]


def test_levels_can_be_reworded_reordered_and_declared_missing(setup):
    edit(setup, "sex", "Levels", "2 = Female | 1 = Male | 9")
    assert edit(setup, "sex", "Missing codes", "9")["Levels"] == "Female | Male"
    np.testing.assert_equal(setup.inspection().cohort.answers[:3, -1], [1, 0, np.nan])


def test_a_column_can_change_kind_leave_and_return(setup):
    assert edit(setup, "sex", "Kind", "number")["Kind"] == "number"
    assert not edit(setup, "sex", "Use", False)["Use"]
    assert edit(setup, "sex", "Use", True)["Kind"] == "number"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("age", "Min", 900), "min must be below max"),
        (("smoker", "Levels", "Never | Former"), "each level"),
        (("smoker", "Unit", "kg"), "Only a number"),
    ],
)
def test_a_bad_edit_is_refused_and_earlier_ones_stay(change, message, setup):
    edit(setup, "age", "Wording", "Age in years")
    before = setup.schema()
    edit(setup, *change)
    assert message in setup.problem
    assert setup.schema() == before
