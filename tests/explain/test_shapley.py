import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinrisk
from clinrisk.data import synthetic
from clinrisk.data.answers import read_answers
from clinrisk.data.hide import hidden_copy
from clinrisk.explain import shapley
from tests.planted import BMI, HEIGHT, KINDS, LAYOUT, WEIGHT, answers_of, planted_table

ROWS = answers_of(planted_table(200, seed=1))


def enumerated(predict, row, groups):
    """Shapley's formula, written out."""
    subsets = [
        s
        for size in range(len(groups) + 1)
        for s in itertools.combinations(range(len(groups)), size)
    ]
    forms = np.full((len(subsets), len(row)), np.nan, dtype=np.float32)
    for form, subset in zip(forms, subsets, strict=True):
        shown = [index for member in subset for index in groups[member]]
        form[shown] = row[shown]
    worth, n = dict(zip(map(frozenset, subsets), predict(forms), strict=True)), len(groups)
    return [
        sum(
            math.factorial(len(s)) * math.factorial(n - len(s) - 1) * (worth[s | {i}] - worth[s])
            for s in worth
            if i not in s
        )
        / math.factorial(n)
        for i in range(n)
    ]


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 199))
def test_contributions_add_up_and_unknown_answers_have_none(kind, seed, trained):
    row, predict = hidden_copy(LAYOUT, ROWS, seed)[seed], trained(kind).ensemble.predict
    amounts = shapley.explain(LAYOUT, predict, row).by_item
    assert amounts.sum() == pytest.approx(
        predict(row[None])[0] - predict(LAYOUT.blank())[0], abs=1e-9
    )
    assert not amounts[np.isnan(row)].any()
    np.testing.assert_array_equal(shapley.explain(LAYOUT, predict, row.copy()).by_item, amounts)


def test_an_additive_model_gets_its_own_terms_and_bmi_carries_its_inputs():
    def predict(forms):
        return np.nan_to_num(forms.astype(float)) @ np.arange(1, 9)

    expected = ROWS[0].astype(float) * np.arange(1, 9)
    expected[[HEIGHT, WEIGHT, BMI]] = 0, 0, expected[[HEIGHT, WEIGHT, BMI]].sum()
    np.testing.assert_allclose(shapley.explain(LAYOUT, predict, ROWS[0]).by_item, expected)


@pytest.mark.parametrize("cells", [1, 600, 10**6])
def test_rows_explained_together_keep_their_own_terms(cells, monkeypatch):
    def predict(forms):
        return np.nan_to_num(forms.astype(float)) @ np.arange(1, 9)

    monkeypatch.setattr(shapley, "CELLS_AT_ONCE", cells)
    rows = ROWS[:5].copy()
    rows[:, HEIGHT:], rows[1], rows[3, 1:] = np.nan, np.nan, np.nan
    found = shapley.explain_sampled(LAYOUT, predict, rows, 4)
    np.testing.assert_allclose(
        [own.by_item for own in found], np.nan_to_num(rows) * np.arange(1, 9)
    )


@pytest.mark.parametrize(
    ("most_exact", "tolerance"), [(11, 1e-6), (0, 0.01)], ids=["exact", "sampled"]
)
@pytest.mark.slow
def test_ten_questions_match_enumeration(most_exact, tolerance, monkeypatch):
    monkeypatch.setattr(shapley, "MOST_EXACT_QUESTIONS", most_exact)
    heart = clinrisk.load("heart")
    layout, predict = heart.layout, heart.ensemble.predict
    groups = [[item.index for item in items] for items in list(layout.by_question.values())[:10]]
    rng = np.random.default_rng(0)
    for _ in range(5):
        row = layout.blank()[0]
        for index in itertools.chain(*groups):
            row[index] = rng.integers(len(layout.items[index].categories) or 30)
        ours = shapley.explain(layout, predict, row).by_question(layout)[:10]
        first = [group for group in groups if layout.is_age_or_sex[group[0]]]
        rest = [group for group in groups if group not in first]

        def given_first(forms, row=row):
            return predict(np.where(layout.is_age_or_sex, row, forms))

        expected = [*enumerated(predict, row, first), *enumerated(given_first, row, rest)]
        in_order = [ours[groups.index(group)] for group in first + rest]
        assert len(first) == 2 and in_order == pytest.approx(expected, abs=tolerance)


def test_the_planted_effects_come_out_on_top_with_their_signs():
    demo = clinrisk.load("melanoma-demo")
    rows = read_answers(demo.layout, synthetic.synthetic_cohort(120, seed=7)).values
    found = shapley.explain_sampled(demo.layout, demo.ensemble.predict, rows, 2)
    amounts = np.array([own.by_item for own in found])
    top = np.argsort(-np.abs(amounts).mean(axis=0))[:7]
    assert {demo.layout.items[index].column for index in top} == {"age", *synthetic.PLANTED_EFFECTS}
    for index in top:
        known = ~np.isnan(rows[:, index])
        assert np.corrcoef(rows[known, index], amounts[known, index])[0, 1] > 0.7
