import numpy as np
import pandas as pd
import pytest
import skops.io

import clinrisk
from clinrisk import ClinriskError
from clinrisk.data.hide import hidden_copy
from clinrisk.models import storage
from clinrisk.spec.kinds import KEEPS_ROWS, KINDS, kinds_for
from tests.planted import SCHEMA, SCORE_SCHEMA, answers_of, scored_table, true_risk, true_score
from tests.training.fitting import ensemble_of, measure_on_one_split

pytestmark = pytest.mark.slow

TABLE, FRESH = scored_table(700, seed=0), scored_table(3_000, seed=1)
TABLE.loc[::9, "age"] = None
CASES = [
    *(
        (schema, {"model": kind})
        for schema in (SCHEMA, SCORE_SCHEMA)
        for kind in kinds_for(schema.outcome.kind)
        if kind not in ("attentive", "nonnegative")
    ),
    (SCHEMA, {"model": "logistic", "imputer": "iterative"}),
    (SCORE_SCHEMA, {"model": "ridge", "imputer": "knn", "neighbours": 3}),
]


@pytest.mark.parametrize(
    ("schema", "settings"),
    CASES,
    ids=[f"{schema.outcome.kind} {settings}" for schema, settings in CASES],
)
@pytest.mark.filterwarnings("ignore:No better than chance")  # as the dummy model must say
def test_each_kind_learns_is_saved_and_explains(schema, settings, tmp_path, monkeypatch):
    measure_on_one_split(monkeypatch)
    said = []
    model = clinrisk.train(TABLE, schema=schema, members=2, notify=said.append, **settings)
    model.save(tmp_path / "m")
    loaded = clinrisk.load(tmp_path / "m")
    results = loaded.predict(FRESH[:500])
    pd.testing.assert_frame_equal(results, model.predict(FRESH[:500]))
    own, truth = results.iloc[:, 0], (true_risk if schema is SCHEMA else true_score)(FRESH[:500])
    if settings["model"] == "dummy":
        np.testing.assert_allclose(own, model.card.outcome_mean)
    else:
        assert np.corrcoef(own, truth)[0, 1] > 0.6
    found = loaded.explain(FRESH, 1)
    assert found["baseline"] + sum(found["contributions"].values()) == pytest.approx(own[0])
    assert found["baseline"] == pytest.approx(model.card.outcome_mean)
    keeps = {"knn", "svm", "kernel-ridge"} & set(map(str, settings.values()))
    assert (KEEPS_ROWS in said) == bool(keeps)


@pytest.mark.parametrize("kind", ["attentive", "ridge"])
def test_intervals_hold_however_much_is_blank(kind):
    ensemble = ensemble_of(scored_table(1_500, 0), SCORE_SCHEMA, model=kind, members=3)
    widths = []
    for rate in (0, 0.3, 0.6, 0.9, 1):
        forms = hidden_copy(ensemble.layout, answers_of(FRESH), 0, rate)
        result = ensemble.result(forms)
        low, high = result.low, result.high
        assert 0.85 < FRESH["score"].between(low, high).mean() < 0.95
        widths.append((high - low).mean())
    assert widths == sorted(widths)
    assert widths[0] == pytest.approx(2 * 1.645 * 20, rel=0.15)


def test_an_unsuitable_kind_is_refused_beforehand():
    with pytest.raises(ClinriskError, match=r"can't predict a score.*ridge"):
        clinrisk.train(TABLE, schema=SCORE_SCHEMA, model="logistic")
    with pytest.raises(ClinriskError, match="at most 10,000 rows"):
        clinrisk.train(scored_table(KINDS["svm"].most_rows + 1, 0), schema=SCHEMA, model="svm")


def test_a_tree_that_points_outside_itself_is_refused(monkeypatch):
    measure_on_one_split(monkeypatch)
    model = clinrisk.train(TABLE, schema=SCHEMA, model="tree", members=1, notify=print)
    tree = model.ensemble.members[0].estimator.tree_
    assert tree.n_node_samples.min() >= 10
    files = storage.save_members(model.ensemble.members)
    tree.children_left[0] = 10**6
    files[storage.ESTIMATORS_FILE] = skops.io.dumps([None, model.ensemble.members[0].estimator])
    with pytest.raises(ValueError, match="outside itself"):
        storage.load_members(files, model.layout, model.ensemble.encoder, model.settings)
