import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from tests.fixtures import FIXTURES
from tests.planted import SCHEMA, planted_table

MODEL = FIXTURES / "model-v1-logistic.clinrisk"
TABLE = planted_table(1_500, seed=7)
ILL = TABLE["ill"].isin(SCHEMA.outcome.positive).to_numpy()
OURS = clinrisk.load(MODEL).predict(TABLE, notify=ignore)["risk"].to_numpy()
OTHER = expit(logit(OURS) + np.random.default_rng(0).normal(1, 1.5, len(OURS))).round(4)


def compared(values, **options):
    table = TABLE.assign(old=values)
    return clinrisk.load(MODEL).evaluate(table, compare="old", notify=ignore, **options)[
        "compared"
    ]["old"]


def delong_variance(first, second):
    """Of the difference between two AUROCs, from every pair of an event and a non-event."""
    wins = [np.sign(risk[ILL][:, None] - risk[~ILL]) / 2 for risk in (first, second)]
    gap = wins[0] - wins[1]
    return gap.mean(axis=1).var(ddof=1) / ILL.sum() + gap.mean(axis=0).var(ddof=1) / (~ILL).sum()


def test_the_paired_difference_agrees_with_delong_and_the_bootstrap():
    found = compared(OTHER)
    assert found["auroc_difference"] == pytest.approx(
        roc_auc_score(ILL, OURS) - roc_auc_score(ILL, OTHER)
    )
    margin = np.ptp(found["intervals"]["auroc_difference"]) / 2
    assert margin == pytest.approx(1.96 * delong_variance(OURS, OTHER) ** 0.5, rel=0.01)
    gaps = (OURS - ILL) ** 2 - (OTHER - ILL) ** 2
    means = np.random.default_rng(0).choice(gaps, (4_000, len(gaps))).mean(axis=1)
    assert found["intervals"]["brier_difference"] == pytest.approx(
        np.quantile(means, [0.025, 0.975]), abs=1e-3
    )
    assert "better than 'old'" in found["verdict"]


def test_a_column_of_risks_is_not_recalibrated():
    found = compared(OTHER)
    assert (found["mean_risk"], found["brier"]) == pytest.approx(
        (OTHER.mean(), brier_score_loss(ILL, OTHER))
    )
    assert compared([f"{100 * risk:.2f} %" for risk in OTHER])["brier"] == pytest.approx(
        found["brier"]
    )


@pytest.mark.parametrize("points", [(OTHER * 10).round(), OTHER * 100, OTHER > 0.5])
def test_points_are_judged_on_ranking_alone(points):
    found = compared(points * 1)
    assert found["auroc"] == pytest.approx(roc_auc_score(ILL, points))
    assert found["mean_risk"] is None and "brier_difference" not in found


def test_both_are_measured_on_the_rows_that_have_the_score():
    found = compared(np.where(np.arange(len(OTHER)) < 500, np.nan, OTHER))
    assert found["n"] == found["model"]["n"] == 1_000
    assert found["model"]["auroc"] == pytest.approx(roc_auc_score(ILL[500:], OURS[500:]))


@pytest.mark.parametrize(
    ("values", "message"), [("high", "should hold numbers"), (np.nan, "0 measured rows")]
)
def test_an_unusable_column_is_refused(values, message):
    with pytest.raises(ClinriskError, match=message):
        compared(values)


def test_evaluate_filters_by_range_and_reports_subgroups(run, tmp_path):
    years = 1980 + np.arange(len(TABLE)) % 20
    table = TABLE.assign(year=years, ward=["east", "west", "west"] * 500, old=OTHER)
    table.to_csv(tmp_path / "d.csv", index=False, sep=";", decimal=",")
    flags = ["--keep", "year>=1985", "--keep", "year<1990", "--by", "ward", "--compare", "old"]
    status, out, _ = run(
        "evaluate", MODEL, tmp_path / "d.csv", *flags, "--json", "--report", tmp_path / "r.html"
    )
    report, kept = json.loads(out), (years >= 1985) & (years < 1990)
    east = kept & (table["ward"] == "east")
    assert (status, report["n"], report["compared"]["old"]["n"]) == (0, kept.sum(), kept.sum())
    assert report["by"]["ward"]["east"]["auroc"] == pytest.approx(
        roc_auc_score(ILL[east], OURS[east])
    )
    page = (tmp_path / "r.html").read_text()
    assert (
        f"{report['auroc']:.3f}" in page
        and "Against &#39;old&#39;" in page
        and "<td>east</td>" in page
    )
    assert "By 'ward'" in run("evaluate", MODEL, tmp_path / "d.csv", *flags)[1]


def test_a_model_of_the_early_years_is_measured_on_the_later_ones():
    table = TABLE.assign(
        seen=pd.date_range("2020-01-01", periods=len(TABLE)).astype(str), old=OTHER
    )
    model = clinrisk.train(
        table, "ill", keep="seen<2022-01-01", compare="old", model="logistic", notify=ignore
    )
    assert model.card.rows == model.card.development.scores["old"].comparison.ours.n == 731
    assert "old" not in [question.name for question in model.schema.questions]
    assert model.evaluate(table, keep="seen>=2022-01-01", notify=ignore)["n"] == 769
    for rule, message in (
        ("smoker<3", "needs numbers"),
        ("age!=3", "A rule is"),
        ("x=1", "no column"),
    ):
        with pytest.raises(ClinriskError, match=message):
            model.evaluate(table, keep=rule, notify=ignore)
