"""Fits the scikit-learn kinds, choosing each one's main setting on the held-out folds."""

import warnings
from typing import Any

import numpy as np
from sklearn import dummy, ensemble, kernel_ridge, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.progress import Progress, Reporter
from clinrisk.data.outcomes.influence import auroc
from clinrisk.models.classical import Classical, Preprocessor
from clinrisk.models.features import Features
from clinrisk.spec.card import SMALLEST_GROUP
from clinrisk.spec.settings import Settings

MOST_CELLS = 400_000_000
MOST_IMPUTED_COLUMNS = 400
PENALTIES = (0.3, 0.1, 0.05, 0.02, 0.005, 0.001)


def fit_classical(
    features: Features,
    answers: Array,
    target: Array,
    folds: Array,
    settings: Settings,
    report: Reporter,
    *,
    binary: bool,
) -> list[Classical]:
    """Member k is fitted without fold k. The imputer never sees the outcome."""
    _check_size(len(answers), int(features.informative.sum()), settings)
    held_out = [folds == fold for fold in range(settings.members)]
    outcome = np.concatenate([target[rows] for rows in held_out])
    best: tuple[float, list[Classical]] = (np.inf, [])
    with warnings.catch_warnings():
        # A candidate that hasn't converged is judged on the held-out rows like any other.
        warnings.simplefilter("ignore", ConvergenceWarning)
        design = _fitted_design(features, answers, settings)
        inputs = design(answers)
        candidates = _candidates(settings, inputs, binary=binary)
        for done, candidate in enumerate(candidates):
            report(Progress(done / len(candidates)))
            members = [
                Classical(design, clone(candidate).fit(inputs[~rows], target[~rows]))
                for rows in held_out
            ]
            scores = np.concatenate(
                [m.score(inputs[rows]) for m, rows in zip(members, held_out, strict=True)]
            )
            loss = -auroc(outcome, scores).value if binary else np.abs(scores - outcome).mean()
            best = min(best, (loss, members), key=lambda pair: pair[0])
    return best[1]


def _check_size(rows: int, columns: int, settings: Settings) -> None:
    if rows * columns > MOST_CELLS or (
        settings.imputer != "mean" and columns > MOST_IMPUTED_COLUMNS
    ):
        raise ClinriskError(
            f"{rows:,} rows by {columns:,} encoded columns is too large for '{settings.model}' "
            f"with the {settings.imputer} imputer. Choose a network, or use fewer questions."
        )


def _fitted_design(features: Features, answers: Array, settings: Settings) -> Preprocessor:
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


def _candidates(settings: Settings, inputs: Array, *, binary: bool) -> list[Any]:
    rows, seeded = len(inputs), {"random_state": settings.seed}
    # No leaf describes fewer patients than the smallest group that a model file may show.
    leaves = sorted({max(SMALLEST_GROUP, rows // parts) for parts in (10, 30, 100, 300)})
    gamma = 0.5 / max(float(inputs.var(axis=0).sum()), 1e-6)
    match settings.model:
        case "dummy":
            return [dummy.DummyClassifier() if binary else dummy.DummyRegressor()]
        case "logistic":
            return [linear_model.LogisticRegression(C=c, max_iter=300) for c in (0.01, 0.1, 1)]
        case "linear":
            return [linear_model.LinearRegression(tol=1e-4)]
        case "ridge":
            return [linear_model.Ridge(alpha) for alpha in (1, 10, 30, 100, 300, 1000)]
        case "lasso":
            return [linear_model.Lasso(alpha) for alpha in PENALTIES]
        case "elastic-net":
            return [linear_model.ElasticNet(2 * alpha) for alpha in PENALTIES]
        case "naive-bayes":
            return [naive_bayes.GaussianNB(var_smoothing=share) for share in (0.01, 0.1, 1)]
        case "tree":
            kind = tree.DecisionTreeClassifier if binary else tree.DecisionTreeRegressor
            return [kind(min_samples_leaf=leaf, **seeded) for leaf in leaves]
        case "forest":
            kind = ensemble.RandomForestClassifier if binary else ensemble.RandomForestRegressor
            leaf, trees = max(SMALLEST_GROUP, rows // 2_000), max(20, 150 // settings.members)
            return [kind(trees, min_samples_leaf=leaf, max_features=0.3, **seeded)]
        case "adaboost":
            stump = tree.DecisionTreeRegressor(max_depth=3, min_samples_leaf=2 * SMALLEST_GROUP)
            return [ensemble.AdaBoostRegressor(stump, n_estimators=30, learning_rate=0.1, **seeded)]
        case "knn":
            kind = neighbors.KNeighborsClassifier if binary else neighbors.KNeighborsRegressor
            counts = sorted({min(count, rows // 3) for count in (15, 50, 150)})
            return [kind(count, algorithm="brute") for count in counts]
        case "svm" if binary:
            return [svm.SVC(gamma=gamma, class_weight="balanced", C=0.3)]
        case "svm":
            return [svm.SVR(gamma=gamma, C=0.5)]
    return [kernel_ridge.KernelRidge(alpha, kernel="rbf", gamma=gamma) for alpha in (1, 5)]
