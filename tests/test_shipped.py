"""The shipped models, on real rows that they never saw."""

import numpy as np
import pandas as pd
import pytest

import clinrisk
from benchmarks.two_answers import two_answer_groups
from clinrisk.base.files import ASSETS
from clinrisk.data.cohort import read_cohort
from clinrisk.data.hide import hidden_copy
from clinrisk.evaluation.metrics import evaluate
from clinrisk.explain.ask_next import is_askable


@pytest.fixture(scope="module")
def heart():
    return clinrisk.load("heart")


@pytest.fixture(scope="module")
def brfss(real_data):
    return pd.read_parquet(real_data / "brfss2022_test.parquet")


@pytest.mark.parametrize("path", sorted((ASSETS / "models").iterdir()), ids=lambda path: path.stem)
def test_a_shipped_model_has_its_questionnaire(path):
    questionnaire = clinrisk.Schema.load(ASSETS / "questionnaires" / f"{path.stem}.toml")
    assert clinrisk.load(path.stem).schema == questionnaire


def test_heart_asks_nothing_sensitive(heart):
    sensitive = {"State", "RaceEthnicityCategory", "Income", "Education", "Marital"}
    sensitive |= {"HIVTesting", "HighRiskLastYear"}
    assert not sensitive & {item.column for item in heart.layout.items}


def test_heart_discriminates_and_is_calibrated(heart, brfss):
    report = heart.evaluate(brfss)
    assert report["auroc"] >= 0.846
    assert 0.9 <= report["calibration_slope"] <= 1.1
    assert report["mean_risk"] == pytest.approx(report["observed_rate"], abs=0.005)


@pytest.mark.parametrize("blank", [0.5, 0.8])
def test_heart_stays_calibrated_on_part_blank_forms(heart, brfss, blank):
    cohort = read_cohort(heart.layout, brfss)
    risk = heart.ensemble.predict(hidden_copy(heart.layout, cohort.answers, 0, blank))
    assert 0.85 <= evaluate(cohort.rows, risk).metrics["calibration_slope"].value <= 1.15
    assert risk.mean() == pytest.approx(cohort.outcome.mean(), abs=0.01)


def test_heart_matches_the_observed_rate_given_age_and_sex(heart):
    rows = pd.DataFrame({"Sex": ["Male", "Female"], "AgeCategory": ["80 or older", "18–24"]})
    old_man, young_woman = heart.predict(rows, notify=lambda message: None)["risk"]
    assert old_man == pytest.approx(0.30, abs=0.03)
    assert young_woman == pytest.approx(0.005, abs=0.004)


def test_heart_matches_the_observed_rate_given_any_two_answers(heart, brfss):
    groups = two_answer_groups(heart, brfss)
    errors = (groups["risk"] - groups["observed"]).abs()
    noise = np.sqrt(groups["observed"] * (1 - groups["observed"]) / groups["rows"])
    assert len(groups) > 2_000
    assert np.average(errors, weights=groups["rows"]) < 0.006
    assert (errors < 0.02 + 2 * noise).mean() > 0.97


def test_melanoma_agrees_with_the_published_relative_risks(real_data):
    model = clinrisk.load("melanoma")
    study = clinrisk.read_table(real_data / "melanoma_denmark.dat")

    def odds(**answers):
        """For these answers alone, as each published figure is for one factor."""
        results = model.predict(study[["cc"]].assign(**answers), notify=lambda message: None)
        return np.log(results["relative_odds"]).mean()

    many = study[study["nvsmall"] + study["nvlarge"] >= 5].sample(
        len(study), replace=True, random_state=0
    )
    counts = {name: many[name].to_numpy() for name in ("nvsmall", "nvlarge")}
    for published, difference in [
        (5.1, odds(**counts) - odds(nvsmall=0, nvlarge=0)),
        (2.9, odds(freckles=1) - odds(freckles=3)),
        (1.7, odds(hair=2) - odds(hair=0)),
    ]:
        assert published / 1.35 < np.exp(difference) < published * 1.35


def test_every_output_of_the_demo_says_synthetic(run, tmp_path):
    run("synthesize", "--rows", 300, "--seed", 5, "--out", tmp_path / "d.csv")
    predicted = run("predict", "melanoma-demo", tmp_path / "d.csv")[1]
    assert predicted.count("synthetic") == 300
    assert "synthetic" in run("evaluate", "melanoma-demo", tmp_path / "d.csv", "--json")[1]


@pytest.mark.parametrize(
    ("outcome", "logistic"),
    [("depression", 0.816), ("insomnia", 0.677), ("pain", 0.777), ("anxiety", 0.727)],
)
def test_survivor_models_reach_the_reference_and_keep_no_rows(outcome, logistic):
    model = clinrisk.load(f"survivor-{outcome}")
    assert model.card.development.evaluation.metrics["auroc"].value >= logistic - 0.01
    assert not model.settings.keeps_rows


def test_breast_qol_is_accurate_and_its_intervals_hold():
    card = clinrisk.load("breast-qol").card
    assert card.development.evaluation.metrics["mae"].value <= 5
    for evaluation in (card.development.evaluation, card.development.half_blank):
        assert 0.85 <= evaluation.metrics["coverage"].value <= 0.95


def test_heart_short_is_short_accurate_and_calibrated(brfss):
    short = clinrisk.load("heart-short")
    report = short.evaluate(brfss)
    assert len(short.layout.asked) <= 12 and all(map(is_askable, short.layout.items))
    assert report["auroc"] >= 0.83 and 0.9 <= report["calibration_slope"] <= 1.1
    assert report["mean_risk"] == pytest.approx(report["observed_rate"], abs=0.005)
