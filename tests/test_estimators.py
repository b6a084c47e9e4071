import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from clinrisk import ClinriskError, RiskClassifier, ScoreRegressor
from tests.planted import scored_table

TABLE = scored_table(900, seed=0)
TABLE.loc[::7, "smoker"] = None
TABLE.loc[::11, "age"] = None
X = TABLE.drop(columns=["ill", "score"])


def test_the_classifier_in_a_pipeline_and_cross_validation():
    pipeline = make_pipeline(FunctionTransformer(), clone(RiskClassifier(members=1)))
    assert cross_val_score(pipeline, X, TABLE["ill"], cv=3, scoring="roc_auc").mean() > 0.72
    assert set(pipeline.fit(X, TABLE["ill"]).predict(X)) == {"No", "Yes"}
    np.testing.assert_allclose(pipeline.predict_proba(X).sum(axis=1), 1)


def test_a_grid_search_finds_the_better_regressor():
    search = GridSearchCV(ScoreRegressor(), {"model": ["dummy", "lasso"]}, cv=3).fit(
        X, TABLE["score"]
    )
    assert search.best_params_ == {"model": "lasso"}
    assert search.best_score_ > 0.65


def test_arrays_work_and_misuse_is_named():
    numbers = X[["age", "bleed"]].to_numpy()
    assert RiskClassifier("logistic").fit(numbers, TABLE["ill"]).score(numbers, TABLE["ill"]) > 0.75
    with pytest.raises(NotFittedError):
        RiskClassifier().predict(X)
    with pytest.raises(ClinriskError, match="two classes"):
        RiskClassifier().fit(X, TABLE["smoker"].fillna("Never"))
