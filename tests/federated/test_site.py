"""A site without a privacy budget withholds whatever would rest on fewer than ten rows."""

import numpy as np
import pytest

from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.federated.distribution import Distribution, pseudo_rows
from clinrisk.federated.site import Site, checked_cohort
from clinrisk.federated.state import TEST_FOLDS
from clinrisk.training.trainer import Trainer
from tests.federated.private_requests import SCORE, ask, rows_of, state_of
from tests.planted import LAYOUT, planted_table


def holding_out(count):
    """A site, and a state for which it validates on exactly so many rows."""
    return Site(SCORE, rows_of(count=5 * count), Trainer("cpu")), state_of() | {"test": None}


@pytest.mark.parametrize(("count", "reported"), [(9, 0), (10, 10)])
def test_the_held_out_replies_need_ten_rows(count, reported):
    site, state = holding_out(count)
    ((loss, rows),) = ask(site, "loss", state)
    assert (rows, bool(loss)) == (reported, bool(reported))
    assert np.any(ask(site, "misfit", state)) == bool(reported)
    assert {len(pseudo_rows([knot])) for knot in ask(site, "errors", state)} == {reported}


@pytest.mark.parametrize(("events", "reported"), [(9, set()), (10, {"events", "others"})])
def test_all_results_are_withheld_if_one_outcome_has_under_ten_rows(events, reported):
    rows = rows_of(LAYOUT)
    rows.outcome[:] = np.arange(len(rows)) < TEST_FOLDS * events
    assert set(ask(Site(LAYOUT, rows, Trainer("cpu")), "results", state_of(LAYOUT))) == reported


def test_counts_are_rounded_and_values_are_grouped_in_tens():
    levels = np.repeat([0.0, 1.0, 2.0], [4, 16, 103])
    assert Distribution.of_levels(levels, 3).groups == ((1, 20), (2, 100))
    assert Distribution.grouped(np.arange(29.0)).groups == ((7, 15), (21.5, 14))


def test_a_site_needs_twenty_patients():
    assert len(checked_cohort(LAYOUT, planted_table(20, 0), "north", ignore).rows) == 20
    with pytest.raises(ClinriskError, match="19 patients, and needs 20"):
        checked_cohort(LAYOUT, planted_table(19, 0), "north", ignore)
