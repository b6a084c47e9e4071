import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import clinrisk
from clinrisk import ClinriskError
from tests.fixtures import FIXTURES
from tests.planted import planted_table

STORED = FIXTURES / "model-v1-tree.clinrisk"


@pytest.fixture
def upgrade(monkeypatch):
    def to_a_later_release():
        monkeypatch.setattr("sklearn.__version__", "99.0")
        monkeypatch.setattr("sklearn.base.__version__", "99.0")

    return to_a_later_release


def test_a_release_that_gives_the_same_scores_opens_the_model_without_a_warning(upgrade):
    rows = planted_table(50, seed=0)
    before = clinrisk.load(STORED).predict(rows)
    upgrade()
    pd.testing.assert_frame_equal(clinrisk.load(STORED).predict(rows), before)


@pytest.mark.parametrize(
    "changed",
    [lambda tree, rows: np.full((len(rows), 2), 0.5), lambda tree, rows: tree.new_attribute_],
    ids=["other scores", "an error"],
)
def test_a_release_that_does_not_is_refused_with_the_one_to_install(changed, upgrade, monkeypatch):
    upgrade()
    monkeypatch.setattr(DecisionTreeClassifier, "predict_proba", changed)
    with pytest.raises(ClinriskError, match=r"installed 99\.0.*pip install scikit-learn==1\.9\.1"):
        clinrisk.load(STORED)
