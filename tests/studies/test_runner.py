import json

import numpy as np
import pytest

from clinrisk import ClinriskError
from clinrisk.studies import runner
from clinrisk.studies.study import Options
from clinrisk.training import classical
from tests.planted import SCHEMA, SCORE_SCHEMA, scored_table

pytestmark = pytest.mark.slow

TABLE = scored_table(500, seed=0)


def study(kind, schema=SCHEMA, table=TABLE, **options):
    return runner.run_study(kind, table, schema, Options(**options), notify=print)


def test_compare_finds_the_kind_that_matches_the_planted_truth(run, tmp_path):
    TABLE.drop(columns="ill").to_csv(tmp_path / "d.csv", index=False)
    kinds = ("--model", "dummy", "--model", "ridge", "--model", "tree")
    found = json.loads(
        run("study", "compare", tmp_path / "d.csv", "--target", "score", *kinds, "--json")[1]
    )
    dummy, ridge, tree = found["results"]
    assert (found["folds"], found["best"]["model"]) == (10, "ridge")
    assert ridge["mae"] == pytest.approx(20 * np.sqrt(2 / np.pi), rel=0.1)
    assert dummy["behind_best"] == pytest.approx(dummy["mae"] - ridge["mae"])
    assert dummy["behind_low"] > tree["behind_best"] > ridge["behind_best"] == 0


def test_imputers_are_fitted_inside_each_fold_and_recover_a_twin_column(monkeypatch):
    table = TABLE.assign(weight=TABLE["age"] + 30.0, height=1.8)
    table.loc[::2, "age"] = None
    sizes, fitted = [], classical._fitted_preprocessor
    monkeypatch.setattr(
        classical,
        "_fitted_preprocessor",
        lambda f, rows, s: sizes.append(len(rows)) or fitted(f, rows, s),
    )
    found = study("imputation", SCORE_SCHEMA, table, folds=2, models=["lasso"]).table()
    assert len(found) == 12
    assert set(sizes) == {250}
    errors = found.set_index("imputer")["half_blank_mae"]
    assert errors["iterative"] < errors["mean"]


def test_ablation_counts_parameters():
    table = study("ablation", SCORE_SCHEMA, folds=2, models=["mlp"], widths=[4, 8]).table()
    inputs = 4 + 3 * 3 + 4
    assert list(table["parameters"][:2]) == [(inputs + 1) * w + (w + 1) * w + w + 1 for w in (4, 8)]
    assert list(table["setting"][2:]) == ["squared error, adam", "squared error, rmsprop"]


def test_kinds_that_cannot_take_the_table_are_named_beforehand():
    large = scored_table(10_001, 0)
    design = runner.prepare("compare", large, SCHEMA, Options())[1]
    assert "svm" not in [arm.labels["model"] for arm in design.arms]
    assert "at most 10,000 rows" in design.notes[0]
    assert len(runner.prepare("compare", large, SCHEMA, Options(rows=300))[0].cohort.outcome) == 300
    with pytest.raises(ClinriskError, match="can't predict an event"):
        runner.prepare("compare", TABLE, SCHEMA, Options(models=["lasso"]))
