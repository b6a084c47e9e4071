import numpy as np
import pytest
from scipy import stats

import clinrisk
from clinrisk import ClinriskError
from clinrisk.data.layout import Layout
from clinrisk.privacy.noise import noised_answers, noised_ranges
from tests.planted import (
    AGE,
    BLEED,
    BMI,
    HEIGHT,
    LAYOUT,
    SCHEMA,
    SMOKER,
    WEIGHT,
    answers_of,
    gappy_table,
)


def test_the_noise_is_laplace_at_the_declared_range_over_epsilon():
    answers = answers_of(gappy_table(5_000, 0))
    noised = noised_answers(LAYOUT, answers, 60, np.random.default_rng(0))
    noise = (noised - answers)[:, AGE]
    assert stats.kstest(noise[~np.isnan(noise)], stats.laplace(scale=120 / 60).cdf).pvalue > 0.01
    np.testing.assert_array_equal(np.isnan(noised), np.isnan(answers))
    np.testing.assert_array_equal(noised[:, [SMOKER, BLEED]], answers[:, [SMOKER, BLEED]])
    np.testing.assert_allclose(noised[:, BMI], noised[:, WEIGHT] / noised[:, HEIGHT] ** 2)


def test_noised_numbers_stay_in_their_declared_range():
    answers = answers_of(gappy_table(500, 0))
    ages = noised_answers(LAYOUT, answers, 0.5, np.random.default_rng(0))[:, AGE]
    assert (np.nanmin(ages), np.nanmax(ages)) == (0, 120)


def test_a_number_with_no_declared_range_is_refused():
    with pytest.raises(ClinriskError, match="'age' a min and a max"):
        noised_ranges(
            Layout(SCHEMA.changed(questions=[SCHEMA.question("age").changed(max=None)])), 1
        )


def test_heavy_noise_costs_and_the_card_says_what_it_covers(run, trained, tmp_path):
    trained("logistic").save(tmp_path / "m")
    gappy_table(6_000, 1).to_csv(tmp_path / "d.csv", index=False)
    out = run(
        "noise", tmp_path / "m", tmp_path / "d.csv", "--epsilon", 0.1, "--out", tmp_path / "n"
    )[1]
    assert "not differential privacy for the model" in out
    (comparison,) = clinrisk.load(tmp_path / "n").card.development.others.values()
    assert comparison.differences["auroc"].high < 0
