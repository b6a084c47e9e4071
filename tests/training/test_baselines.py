"""The additive baseline, holding out by site, and the exported predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.explain.effects import effect_of
from clinrisk.report.card.page import card_document
from clinrisk.report.card.summary import overall_verdict


def saturating(nodes):
    return -2 + 3 * (1 - np.exp(-nodes / 3))


def patients(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"nodes": rng.exponential(5, rows).round(), "size": rng.normal(size=rows).round(2)}
    )
    table["hospital"] = rng.integers(1, 11, rows)
    linear = saturating(table["nodes"]) + 0.5 * table["size"]
    return table.assign(
        ill=rng.random(rows) < expit(linear),
        shifted=rng.random(rows) < expit(linear + 1.2 * (table["hospital"] == 3)),
    )


TABLE = patients(4_000)


def trained(**flags):
    return clinrisk.train(TABLE[["nodes", "size", "ill"]], "ill", notify=ignore, **flags)


def test_the_additive_kind_follows_a_curve_that_a_straight_line_overshoots(tmp_path):
    trained(model="additive").save(tmp_path / "m.clinrisk")
    errors = []
    for model in (clinrisk.load(tmp_path / "m.clinrisk"), trained(model="logistic")):
        effect = effect_of(model.layout, model.encoder, model.headline(), model.layout.items[0])
        errors.append(np.abs(effect.adjusted - expit(saturating(effect.values))).max())
    assert errors[0] < 0.06 and errors[1] > 0.15


@pytest.mark.slow
def test_beating_the_straight_line_alone_is_no_verdict():
    model = trained(members=2)
    assert "but is not clearly better than the additive model" in overall_verdict(
        model.card.development, model.schema
    )
    assert "beats logistic regression" in overall_verdict(model.card.development, model.schema)
    alone = trained(model="additive", members=2).card.development.evaluation
    for name, own in model.card.development.baselines["the additive model"].other.metrics.items():
        assert own.value == pytest.approx(alone.metrics[name].value, abs=1e-5), name


def test_holding_out_by_site_shows_a_planted_difference_that_random_folds_hide(run, tmp_path):
    TABLE.drop(columns="ill").to_csv(tmp_path / "d.csv", index=False)
    flags = ["--target", "shifted", "--model", "logistic", "--validate-by", "hospital"]
    files = ["--out", tmp_path / "m.clinrisk", "--predictions-out", tmp_path / "p.csv"]
    assert run("train", tmp_path / "d.csv", *flags, *files)[0] == 0
    model, found = clinrisk.load(tmp_path / "m.clinrisk"), pd.read_csv(tmp_path / "p.csv")
    levels = {
        name: own.metrics["calibration_intercept"]
        for name, own in model.card.development.by_site.sites.items()
    }
    assert len(levels) == 10 and [name for name, level in levels.items() if level.low > 0.3] == [
        "3"
    ]
    overall = model.card.development.evaluation.metrics
    assert overall["calibration_intercept"].low < 0 < overall["calibration_intercept"].high
    assert "is 3, the results run low" in card_document(model, "m").html()
    assert (found["outcome"] == TABLE["shifted"][found["row"] - 1]).all()
    assert roc_auc_score(found["outcome"], found["risk"]) == pytest.approx(overall["auroc"].value)
    third = found.query("hospital == 3")
    assert third["risk_by_site"].mean() == pytest.approx(
        model.card.development.by_site.sites["3"].metrics["mean_risk"].value
    )


def test_years_are_held_out_as_periods_and_one_site_is_refused():
    table = TABLE[["nodes", "size", "ill"]].assign(year=1978 + np.arange(len(TABLE)) % 16, one=1)
    model = clinrisk.train(table, "ill", validate_by="year", model="logistic", notify=ignore)
    assert list(model.card.development.by_site.sites)[:2] == ["Under 1982", "1982 to under 1986"]
    with pytest.raises(ClinriskError, match="takes two groups"):
        clinrisk.train(table, "ill", validate_by="one", model="logistic", notify=ignore)


def test_the_baselines_are_compared_on_the_same_half_blank_forms():
    model, linear = trained(model="additive"), trained(model="logistic")
    comparison = model.card.development.baselines["logistic regression"]
    assert (
        comparison.half_blank.other.metrics["auroc"]
        == (linear.card.development.half_blank.metrics["auroc"])
    )
    ours = model.card.development.half_blank.metrics["auroc"].value
    assert comparison.half_blank.ours.metrics["auroc"].value == ours
    assert ours < comparison.ours.metrics["auroc"].value - 0.02
    assert "With half of the answers blank, " in card_document(model, "m").html()
