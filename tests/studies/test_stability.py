"""The stability study, against what theory says of a regression's standard errors."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import norm

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.data.checks.cohort import trainable_cohort
from clinrisk.data.layout import Layout
from clinrisk.spec.schema import Schema
from clinrisk.studies.runner import prepare
from clinrisk.studies.stability import bootstrap_sample, run_stability
from clinrisk.studies.study import Options
from tests.simulated_hazards import cohort

QUESTIONS = [{"name": name, "kind": "number", "min": -9, "max": 9} for name in "abc"]
ILL = {"column": "ill", "positive": ["1"], "negative": ["0"]}
ACTION = {"threshold": 0.2, "above": "Refer.", "below": "Wait.", "reason": "A guideline."}


def patients(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)).round(2), columns=list("abc"))
    linear = table @ [0.9, -0.7, 0.5] - 0.7
    ill, score = rng.random(rows) < expit(linear), 50 + 5 * linear + rng.normal(0, 6, rows)
    return table.assign(ill=ill.astype(int), score=score, id=np.arange(rows) + 7_000)


def schema(outcome=ILL, **fields):
    return Schema(outcome=outcome, questions=QUESTIONS, **fields)


def study(table, schema, model="logistic", **options):
    options = Options(models=[model], refits=40, **options)
    return run_stability(table, schema, options, notify=ignore)


@pytest.mark.slow
def test_risks_move_as_the_delta_method_says_and_less_with_more_patients():
    table = patients(1_600)
    large, small = study(table, schema(ILL | {"action": ACTION})), study(table[:200], schema())
    design = sm.add_constant(table[list("abc")])
    fit = sm.Logit(table["ill"], design).fit(disp=0).get_prediction(design)
    expected = norm.cdf(-np.abs(fit.predicted - 0.2) / fit.se).mean()
    moves = large.patients["mean_absolute_difference"]
    assert moves.mean() == pytest.approx(np.sqrt(2 / np.pi) * fit.se.mean(), rel=0.2)
    assert np.corrcoef(moves, fit.se)[0, 1] > 0.85
    assert large.study.range_width == pytest.approx(2 * 1.96 * fit.se.mean(), rel=0.25)
    assert large.study.changed_side == pytest.approx(expected, rel=0.3)
    assert "side of 20% (the schema's threshold)" in large.study.summary
    assert small.study.mean_absolute_difference > 2 * large.study.mean_absolute_difference
    assert small.study.threshold == pytest.approx(table["ill"][:200].mean())
    assert "no threshold was given" in small.study.summary


def test_a_numeric_outcome_with_weights_and_repeated_rows():
    """Three identical rows for each patient say no more than one row does."""
    table = patients(300).assign(w=lambda table: np.where(table["a"] > 0, 4.0, 1.0))
    described = schema({"column": "score", "kind": "numeric"}, patient_id="id", weight="w")
    run = study(pd.concat([table] * 3, ignore_index=True), described, "ridge", threshold=45)
    design = sm.add_constant(table[list("abc")])
    errors = sm.WLS(table["score"], design, table["w"]).fit(cov_type="HC0").get_prediction().se_mean
    expected = np.sqrt(2 / np.pi) * np.average(errors, weights=table["w"])
    assert run.study.mean_absolute_difference == pytest.approx(expected, rel=0.2)
    assert run.study.changed_side == pytest.approx(
        np.average(run.patients["changed_side"], weights=run.patients["w"])
    )
    assert "side of 45 (the threshold that you gave)" in run.study.summary


def test_a_patients_copies_keep_their_rows_their_weight_and_one_fold():
    table = patients(200).assign(id=np.arange(200) // 2, w=np.arange(200) // 2 + 1)
    rows = trainable_cohort(Layout(schema(patient_id="id", weight="w")), table).rows
    indices = bootstrap_sample(rows, np.random.default_rng(0))
    sample, copies = rows.take(indices), np.bincount(indices, minlength=200)
    assert copies.max() > 1 and (copies[::2] == copies[1::2]).all()
    drawn = pd.DataFrame({"fold": sample.folds(5, 0), "weight": sample.sampling})
    assert (drawn.groupby(indices // 2).nunique() == 1).all().all()


@pytest.mark.slow
def test_the_command_forecasts_and_keeps_patients_out_of_the_json(run, tmp_path):
    table = cohort(400).assign(patient_id=np.arange(400) + 7_000)
    table.to_csv(tmp_path / "d.csv", index=False)
    flags = "--target status --positive relapse --competing death --time years --horizon 5"
    flags += " --model cox --refits 40 --rows 200 --threshold 0.3 --json"
    files = "--out", tmp_path / "groups.csv", "--predictions-out", tmp_path / "patients.csv"
    result = json.loads(run("study", "stability", tmp_path / "d.csv", *flags.split(), *files)[1])
    groups, each = (pd.read_csv(path) for path in files[1::2])
    assert (result["n"], result["refits"], result["threshold"]) == (200, 40, 0.3)
    assert list(groups["n"]) == [row["n"] for row in result["results"]] == [20] * 10
    assert (each["patient_id"] == each["row"] + 6_999).all()
    assert each["changed_side"].mean() == pytest.approx(result["changed_side"])
    is_near = (each["risk"] - 0.3).abs() < 0.02
    assert each["changed_side"][is_near].mean() > 2 * each["changed_side"][~is_near].mean()


@pytest.mark.parametrize(
    ("kind", "outcome", "options", "message"),
    [
        ("stability", ILL, {"threshold": 10}, "between 0 and 1"),
        ("stability", ILL, {"folds": 3}, "has no folds"),
        ("stability", ILL, {"models": ["logistic", "tree"]}, "one kind of model"),
        ("stability", ILL | {"case_control": True}, {"threshold": 0.1}, "no absolute risk"),
        ("compare", ILL, {"refits": 50}, "no effect on the compare study"),
    ],
)
def test_options_that_cannot_apply_are_refused(kind, outcome, options, message):
    with pytest.raises(ClinriskError, match=message):
        prepare(kind, patients(100), schema(outcome), Options(**options))


def test_a_small_tables_card_points_to_the_study():
    model = clinrisk.train(patients(80), schema=schema(), model="logistic", notify=ignore)
    assert any("the stability study" in warning for warning in model.card.warnings)
