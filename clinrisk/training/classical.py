"""Fits the scikit-learn kinds, choosing each one's main setting on the held-out folds."""

import warnings
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, svm, tree
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.progress import Progress, Reporter
from clinrisk.data.cohort import Rows
from clinrisk.models.classical import Classical, Preprocessor
from clinrisk.models.features import Features
from clinrisk.spec.card import SMALLEST_GROUP
from clinrisk.spec.kinds import IMPUTERS, Tuning
from clinrisk.spec.settings import Settings

MOST_CELLS = 400_000_000
MOST_IMPUTED_COLUMNS = 400


def fit_classical(
    features: Features, rows: Rows, folds: Array, settings: Settings, report: Reporter
) -> list[Classical]:
    """Member k is fitted without fold k. The imputer never sees the outcome."""
    answers = rows.answers
    _check_size(len(answers), int(features.informative.sum()), settings)
    held_out = [folds == fold for fold in range(settings.members)]
    tested = Rows.joined([rows.take(test) for test in held_out])
    best: tuple[float, list[Classical]] = (np.inf, [])
    with warnings.catch_warnings():
        # A candidate that hasn't converged is judged on the held-out rows like any other.
        warnings.simplefilter("ignore", ConvergenceWarning)
        preprocessor = _fitted_preprocessor(features, answers, settings)
        inputs = preprocessor(answers)
        candidates = _candidates(settings, inputs, rows.outcome_type.spec.kind)
        for done, candidate in enumerate(candidates):
            report(Progress(done / len(candidates)))
            members = [
                Classical(preprocessor, _fitted(candidate, inputs[~test], rows.take(~test)))
                for test in held_out
            ]
            scores = np.concatenate(
                [m.score(inputs[test]) for m, test in zip(members, held_out, strict=True)]
            )
            loss = rows.outcome_type.tuning_loss(scores, tested.outcome, tested.fitting_weights)
            best = min(best, (loss, members), key=lambda pair: pair[0])
    return best[1]


def _fitted(candidate: Any, inputs: Array, rows: Rows) -> Any:
    weights = {} if rows.sampling is None else {"sample_weight": rows.fitting_weights}
    return clone(candidate).fit(inputs, rows.outcome, **weights)


def _check_size(rows: int, columns: int, settings: Settings) -> None:
    too_wide = settings.imputer != "mean" and columns > MOST_IMPUTED_COLUMNS
    if too_wide or rows * columns > MOST_CELLS:
        raise ClinriskError(
            f"{rows:,} rows by {columns:,} encoded columns is too large for the {settings.title} "
            f"with the {IMPUTERS[settings.imputer].title}. Choose a network, or use fewer "
            "questions."
        )


def _fitted_preprocessor(features: Features, answers: Array, settings: Settings) -> Preprocessor:
    if settings.imputer == "mean":
        return Preprocessor(features)
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer

    imputer = KNNImputer(n_neighbors=settings.neighbours, keep_empty_features=True)
    if settings.imputer == "iterative":
        imputer = IterativeImputer(
            linear_model.Ridge(alpha=10.0),
            max_iter=3,
            keep_empty_features=True,
            random_state=settings.seed,
        )
    imputer.fit(Preprocessor(features).with_gaps(answers))
    return Preprocessor(features, imputer)


def _candidates(settings: Settings, inputs: Array, outcome_kind: str) -> list[Any]:
    estimator = resolve_name(settings.kind.estimators[outcome_kind])()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=settings.seed)
    gamma = 0.5 / max(float(inputs.var(axis=0).sum()), 1e-6)
    grid = settings.kind.grid(Tuning(len(inputs), settings.members, gamma))
    return [clone(estimator).set_params(**point) for point in ParameterGrid(grid)]


def adaboost_regressor() -> Any:
    stump = tree.DecisionTreeRegressor(max_depth=3, min_samples_leaf=2 * SMALLEST_GROUP)
    return ensemble.AdaBoostRegressor(stump, n_estimators=30, learning_rate=0.1)


support_vector_classifier = partial(svm.SVC, class_weight="balanced", C=0.3)
support_vector_regressor = partial(svm.SVR, C=0.5)
