"""The teacher for knowledge distillation: the additive model plus gradient-boosted trees.

An outcome is one noisy draw from a risk. Shown the teacher's estimate of that risk, a network
learns in a pass or two what it would need dozens for, and has little noise to memorize. The
teacher is used only in training, and is not saved.
"""

from dataclasses import dataclass, field

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.training.device import one_thread_if
from clinrisk.training.neural.additive import Additive, Likelihood, likelihood_of

MOST_PAIRS = 20
# A ridge penalty on each pair's score test, so that a handful of rows can't make it look strong.
PAIR_PENALTY = 0.3
MOST_ROUNDS = 3
# The trees fit a quadratic approximation of the loss, renewed after a correction this large.
LARGE_CORRECTION = 0.3
ROWS_FOR_THREADS = 50_000
ROWS_AT_ONCE = 100_000
TREES = {
    "max_iter": 300,
    "max_leaf_nodes": 5,
    "min_samples_leaf": 10,
    "l2_regularization": 8.0,
    "max_features": 0.5,
    "early_stopping": True,
}


@dataclass(frozen=True)
class Teacher:
    additive: Additive
    # The items that anyone answered. The trees refuse the others.
    answered: Array
    pairs: Array
    corrections: list[HistGradientBoostingRegressor] = field(default_factory=list)

    def inputs(self, answers: Array, linear: Array) -> Array:
        """The answers, the pairs' products and the additive model's prediction, coarsely binned.

        The trees would otherwise spend longer on binning than on growing.
        """
        scales = self.additive.encoder.scales
        binned = [
            2 * np.interp(answers[:, item], knots, range(len(knots)))
            if (knots := scales[item].knots)
            else answers[:, item]
            for item in self.answered
        ]
        products = np.multiply(*(self.additive.places(answers, side) for side in self.pairs))
        spread = 30 * np.sign(products) * np.sqrt(np.abs(products))
        level = 10 * (linear - self.additive.intercept).clip(-6, 6)
        return np.column_stack([*binned, spread, level]).round()

    def predict(self, answers: Array) -> Array:
        """In log-odds, or a standardized score."""
        linear = self.additive.predict(answers)
        with one_thread_if(len(answers) < ROWS_FOR_THREADS):
            for start in range(0, len(answers), ROWS_AT_ONCE):
                part = slice(start, start + ROWS_AT_ONCE)
                inputs = self.inputs(answers[part], linear[part])
                linear[part] += sum(trees.predict(inputs) for trees in self.corrections)
        return linear


def strong_pairs(places: Array, errors: Array, precisions: Array) -> Array:
    """The pairs of items whose interaction passes a score test. Shape (2, pairs).

    A tree grows one split at a time, so it misses two answers that matter only together.
    """
    squares, items = places**2, places.shape[1]
    slopes = (places.T * errors.astype(np.float32)) @ places
    information = (squares.T * precisions.astype(np.float32)) @ squares
    statistics = np.triu(slopes**2 / (information + PAIR_PENALTY), 1).ravel()
    best = np.argsort(-statistics)[:MOST_PAIRS]
    # About the largest chi-square that this many pairs give by chance.
    by_chance = 2 * np.log(max(items**2 / 2, 10))
    return np.array(np.divmod(best[statistics[best] > by_chance], items))


def fit_teacher(
    additive: Additive, rows: Rows, seed: int, likelihood: Likelihood | None = None
) -> Teacher:
    """The outcome, or else the likelihood, is the one that the additive model was fitted to."""
    answers, likelihood = rows.answers, likelihood or likelihood_of(rows)
    validation = rows.folds(5, seed) == 0
    linear = additive.predict(answers)
    places = additive.places(answers, np.arange(answers.shape[1]))
    teacher = Teacher(
        additive,
        np.flatnonzero(~np.isnan(answers[~validation]).all(axis=0)),
        strong_pairs(places, *likelihood(linear)),
    )
    if validation.all() or not validation.any():
        return teacher
    inputs = teacher.inputs(answers, linear)
    with one_thread_if(len(rows) < ROWS_FOR_THREADS):
        for _ in range(MOST_ROUNDS):
            errors, precisions = likelihood(linear)
            steps = errors / precisions
            trees = HistGradientBoostingRegressor(**TREES, random_state=seed).fit(
                inputs[~validation],
                steps[~validation],
                precisions[~validation],
                X_val=inputs[validation],
                y_val=steps[validation],
                sample_weight_val=precisions[validation],
            )
            teacher.corrections.append(trees)
            correction = trees.predict(inputs)
            linear = linear + correction
            if rows.outcome_type.is_quadratic or correction.std() < LARGE_CORRECTION:
                break
    return teacher
