import numpy as np
import pytest
from scipy.stats import spearmanr

import clinrisk
from clinrisk.data.cohort import Rows
from clinrisk.explain import attention
from clinrisk.explain.exposures import exposures
from clinrisk.outcomes.binary import Binary
from tests.planted import AGE, BLEED, LAYOUT, SMOKER, answers_of, planted_table


def maps(seed, members=3):
    """Members that agree on which keys matter, and on nothing else."""
    rng = np.random.default_rng(seed)
    weights = rng.exponential(size=20) ** 2 * rng.lognormal(0, 0.5, (members, 20, 20))
    return weights / weights.sum(axis=-1, keepdims=True)


def test_chance_pairs_are_seldom_named():
    found = [attention.stability(maps(seed)) for seed in range(100)]
    assert np.mean([bool(each.stable_pairs) for each in found]) < 0.1
    assert found[0].received > 0.9 > 0.2 > abs(found[0].pairs)


def test_a_planted_pair_is_named_given_three_members():
    planted = maps(0)
    planted[:, 4, 11] += 0.6
    assert attention.stability(planted).stable_pairs == [(4, 11)]
    assert attention.stability(planted[:2]).stable_pairs == []


def test_agreement_is_spearmans():
    first, second = np.random.default_rng(0).integers(0, 9, (2, 30))
    assert attention.rank_agreement(first, second) == pytest.approx(spearmanr(first, second)[0])


def test_confusion_cells_have_their_names():
    cells = attention.confusion_cells(
        Rows.of_outcomes(np.array([1, 1, 0, 0]), Binary()), np.array([0.9, 0.1, 0.9, 0.1]), 0.5
    )
    assert [attention.CELLS[cell] for cell in cells] == [
        "True positives",
        "False negatives",
        "False positives",
        "True negatives",
    ]


def test_the_stored_cohort_map_is_that_of_fresh_patients(trained):
    model = trained("attentive")
    fresh = model.ensemble.attention(answers_of(planted_table(2_000, seed=5))).mean(axis=1)
    np.testing.assert_allclose(model.cohort_summary.attention, fresh, atol=0.03)


def test_hiding_the_important_questions_moves_predictions_most():
    cohort_summary = clinrisk.load("melanoma-demo").cohort_summary
    by_importance, at_random, _ = cohort_summary.hiding_curves
    assert (by_importance[:4] > at_random[:4]).all()
    assert by_importance[-1] == pytest.approx(at_random[-1])


def test_the_non_negative_models_exposures_are_the_planted_ones(trained):
    model = trained("nonnegative")
    lowest, added = exposures(LAYOUT, model.ensemble.encoder, model.ensemble.predict)
    assert lowest <= model.ensemble.predict(answers_of(planted_table(2_000, 5))).min() + 1e-3
    assert {item.index for item, _, _ in added[:3]} == {AGE, BLEED, SMOKER}
