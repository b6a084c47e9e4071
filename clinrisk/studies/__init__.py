"""Several ways to train, measured on the same folds."""
