"""The kinds of model and of study, and what each is for."""

from dataclasses import dataclass

BOTH, EVENTS, SCORES = ("binary", "numeric"), ("binary",), ("numeric",)
NETWORKS = ("attentive", "nonnegative", "mlp")
LINEAR = ("logistic", "ridge")
# The kinds that can learn by gradient steps, as federation and DP-SGD need.
FEDERATED = (*NETWORKS, *LINEAR)
KEEPS_ROWS = (
    "This model file contains training rows, as its kind or imputer must. Protect it like the "
    "data itself."
)


@dataclass(frozen=True)
class Kind:
    title: str
    note: str
    outcomes: tuple[str, ...] = BOTH
    keeps_rows: bool = False
    # Beyond this, its time or memory is out of all proportion.
    most_rows: int | None = None


KINDS = {
    "attentive": Kind(
        "attentive network", "Learns how answers interact, and shows where it looks."
    ),
    "nonnegative": Kind("non-negative MLP", "A ticked option can only add to the result."),
    "logistic": Kind("logistic regression", "The baseline for all the others.", EVENTS),
    "ridge": Kind("ridge regression", "The baseline for all the others.", SCORES),
    "mlp": Kind("plain MLP", "An unconstrained neural network."),
    "linear": Kind("linear regression", "Least squares, with no penalty.", SCORES, False, 500_000),
    "lasso": Kind("lasso", "Linear, and drops weak questions.", SCORES, False, 500_000),
    "elastic-net": Kind("elastic net", "Between lasso and ridge.", SCORES, False, 500_000),
    "naive-bayes": Kind("naive Bayes", "Takes answers as independent.", EVENTS, False, 500_000),
    "tree": Kind("decision tree", "One tree of yes-or-no splits.", BOTH, False, 500_000),
    "forest": Kind("random forest", "The average of many trees.", BOTH, False, 250_000),
    "adaboost": Kind("AdaBoost", "Small trees that correct each other.", SCORES, False, 100_000),
    "knn": Kind("k nearest neighbours", "Looks up similar patients.", BOTH, True, 50_000),
    "svm": Kind("support vector machine", "With a radial kernel.", BOTH, True, 10_000),
    "kernel-ridge": Kind("kernel ridge", "With a radial kernel.", SCORES, True, 8_000),
    "dummy": Kind("dummy", "Gives everyone the average.", BOTH, False, 500_000),
}
IMPUTERS = {
    "mean": Kind("mean imputer", "A blank counts as the average answer."),
    "iterative": Kind("iterative imputer", "Predicts it from the others.", BOTH, False, 100_000),
    "knn": Kind("kNN imputer", "Takes it from similar patients.", BOTH, True, 5_000),
}
# Each study's module in `studies`, which has a function of its name, and what it shows.
STUDIES = {
    "compare": ("models", "Every kind of model that suits the table, on the same folds."),
    "imputation": ("models", "Mean, iterative and kNN imputation of blank answers."),
    "ablation": ("models", "The networks at several widths, and by loss and optimizer."),
    "epsilon": ("privacy", "What Laplace noise on the numeric columns costs, by its epsilon."),
    "privacy": ("privacy", "Three sets of quasi-identifiers, anonymized and then minimized."),
    "federation": ("federation", "Both federated schemes, beside pooling and each site alone."),
}


def kinds_for(outcome: str) -> list[str]:
    return [name for name, kind in KINDS.items() if outcome in kind.outcomes]


def baseline_kind(outcome: str) -> str:
    return "logistic" if outcome == "binary" else "ridge"


def obstacle(model: str, imputer: str, outcome: str, rows: int) -> str | None:
    """Why a kind can't be trained on a table, if it can't."""
    if outcome not in KINDS[model].outcomes:
        return (
            f"The kind '{model}' can't predict {'an event' if outcome == 'binary' else 'a score'}. "
            f"Choose one of {', '.join(kinds_for(outcome))}."
        )
    for part in (KINDS[model], IMPUTERS[imputer]):
        if part.most_rows and rows > part.most_rows:
            return (
                f"The {part.title} takes at most {part.most_rows:,} rows, and the table has "
                f"{rows:,}. Choose another, or use fewer rows."
            )
    return None
