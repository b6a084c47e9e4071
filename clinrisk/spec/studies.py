"""The kinds of study."""

# Each study's module in `studies`, which has a function of its name, and what it shows.
STUDIES = {
    "compare": ("models", "Every kind of model that suits the table, on the same folds."),
    "imputation": ("models", "Mean, iterative and kNN imputation of blank answers."),
    "ablation": ("models", "The networks at several widths, and by loss and optimizer."),
    "epsilon": ("privacy", "What Laplace noise on the numeric columns costs, by its epsilon."),
    "privacy": ("privacy", "Three sets of quasi-identifiers, anonymized and then minimized."),
    "stability": ("stability", "How far each patient's result moves over bootstrap refits."),
    "federation": ("federation", "Both federated schemes, beside pooling and each site alone."),
}
