"""The exported equation, used as a spreadsheet would, and its ratios against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter
from scipy.special import expit

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.privacy.minimize.step import minimize
from clinrisk.report.card.page import card_document
from tests.simulated_hazards import FLAGS, cohort


def patients(rows, seed):
    table, rng = cohort(rows, seed), np.random.default_rng(seed)
    table["stage"] = rng.choice(["early", "late", "middle"], rows)
    table["ill"] = rng.random(rows) < expit(table["marker"] + (table["stage"] == "late") - 1)
    table["score"] = 50 + 8 * table["marker"] - 5 * table["frail"] + rng.normal(0, 6, rows)
    return table.assign(
        drug=table["drug"].map({0: "No", 1: "Yes"}), frail=table["frail"].map({0: "No", 1: "Yes"})
    )


TABLE, NEW = patients(1_500, 0), patients(300, 1).assign(noise=lambda table: 1.2 * table["noise"])
QUESTIONS = ["marker", "drug", "frail", "noise", "stage"]
DESIGN = pd.get_dummies(TABLE[QUESTIONS], prefix_sep=" = ", drop_first=True).astype(float)


def trained(target, *others, **flags):
    return clinrisk.train(TABLE[[*QUESTIONS, target, *others]], target, notify=ignore, **flags)


def exported(model, tmp_path):
    clinrisk.export(model, "equation", tmp_path / "e.csv")
    return pd.read_csv(tmp_path / "e.csv", dtype={"level": str})


def linear_predictor(sheet, table=NEW):
    total = sheet.query("term == 'intercept'")["coefficient"].item()
    for line in sheet.query("term in ('number', 'level')").itertuples():
        cells = table[line.column]
        total = total + line.coefficient * (
            cells == line.level.lstrip("'")
            if line.term == "level"
            else cells.clip(line.min, line.max)
        )
    return total


def assert_ratios(sheet, name, fit, transform=np.exp):
    lines = sheet.query("term in ('number', 'level')")
    names = (lines["column"] + (" = " + lines["level"]).fillna("")).tolist()
    expected = pd.DataFrame(
        np.column_stack([fit.params, fit.conf_int()])[-len(DESIGN.columns) :], DESIGN.columns
    )
    np.testing.assert_allclose(
        lines[[name, "low", "high"]], transform(expected.loc[names]), rtol=1e-3, atol=1e-3
    )


@pytest.mark.parametrize("flags", [{}, {"imputer": "iterative"}, {"case_control": True}])
def test_logistic_regression(flags, tmp_path):
    model = trained("ill", model="logistic", **flags)
    sheet, result = exported(model, tmp_path), model.predict(NEW, notify=ignore).iloc[:, 0]
    link = np.exp if "case_control" in flags else expit
    np.testing.assert_allclose(link(linear_predictor(sheet)), result, rtol=1e-6, atol=1e-6)
    assert_ratios(sheet, "odds_ratio", sm.Logit(TABLE["ill"], sm.add_constant(DESIGN)).fit(disp=0))


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_a_score(kind, tmp_path):
    model = trained("score", model=kind)
    sheet = exported(model, tmp_path)
    np.testing.assert_allclose(
        linear_predictor(sheet), model.predict(NEW, notify=ignore)["prediction"], rtol=1e-6
    )
    assert_ratios(
        sheet, "difference", sm.OLS(TABLE["score"], sm.add_constant(DESIGN)).fit(), np.asarray
    )


def test_cox_regression_with_a_competing_event(tmp_path):
    model = trained("status", "years", model="cox", **FLAGS)
    sheet, reached, risk = exported(model, tmp_path), 1, 0
    causes = [sheet.query("cause == @cause") for cause in ("event", "competing")]
    for first, second in zip(
        *(own.query("term == 'interval'").itertuples() for own in causes), strict=True
    ):
        event, competing = (
            expit(line.coefficient + line.slope * linear_predictor(own))
            for line, own in zip((first, second), causes, strict=True)
        )
        risk, reached = risk + reached * event, reached * (1 - event) * (1 - competing)
    np.testing.assert_allclose(risk, model.predict(NEW, notify=ignore)["risk"], atol=1e-6)
    for own, status in zip(causes, ("relapse", "death"), strict=True):
        events = (TABLE["status"] == status) & (TABLE["years"] <= 5)
        assert_ratios(
            own,
            "hazard_ratio",
            sm.PHReg(TABLE["years"].clip(upper=5), DESIGN, events, ties="efron").fit(),
        )
    assert "Worked example" in card_document(model, "m").html()


def test_repeated_patients_get_cluster_robust_intervals(tmp_path):
    ids = np.arange(len(TABLE)) // 3
    table = TABLE[[*QUESTIONS, "ill", "status", "years"]].assign(patient_id=ids)
    model = clinrisk.train(table, "ill", drop=["status", "years"], model="logistic", notify=ignore)
    clusters = {"cov_type": "cluster", "cov_kwds": {"groups": ids, "use_correction": False}}
    assert_ratios(
        exported(model, tmp_path),
        "odds_ratio",
        sm.Logit(TABLE["ill"], sm.add_constant(DESIGN)).fit(disp=0, **clusters),
    )


@pytest.mark.slow
def test_a_short_form_has_an_equation_too(tmp_path):
    short = minimize(trained("ill", model="logistic"), TABLE, 0.9, notify=ignore, report=ignore)
    sheet, table = exported(short, tmp_path), NEW.copy()
    for question in short.schema.questions:
        if getattr(question, "bands", None):
            places = np.searchsorted(question.bands.cuts, table[question.name], side="right")
            table[question.name] = np.array([level.label for level in question.levels])[places]
    risks = short.predict(NEW, notify=ignore)["risk"]
    np.testing.assert_allclose(expit(linear_predictor(sheet, table)), risks, atol=1e-6)


def test_other_kinds_say_that_they_have_none(tmp_path):
    with pytest.raises(ClinriskError, match="has no linear equation"):
        clinrisk.export(clinrisk.load("heart"), "equation", tmp_path / "e.csv")


def notes(sheet):
    return " ".join(sheet.query("term == 'note'")["note"])


@pytest.mark.parametrize(
    ("target", "kind", "name"),
    [("ill", "logistic", "odds_ratio"), ("score", "ridge", "difference")],
)
def test_a_gap_that_extreme_values_cause_is_put_down_to_clipping(target, kind, name, tmp_path):
    table = TABLE[[*QUESTIONS, target]].copy()
    table.loc[table[target].astype(float).nsmallest(4).index, "marker"] = 25
    sheet = exported(clinrisk.train(table, target, model=kind, notify=ignore), tmp_path)
    line = sheet.query("column == 'marker'").iloc[0]
    design = DESIGN.assign(marker=table["marker"].clip(line["min"], line["max"]))
    regression, ratio = (sm.Logit, np.exp) if kind == "logistic" else (sm.OLS, float)
    fit = regression(table[target], sm.add_constant(design)).fit(disp=0)
    assert line["when_clipped"] == pytest.approx(ratio(fit.params["marker"]), rel=1e-4)
    assert line["in_equation"] == pytest.approx(ratio(line["coefficient"]))
    assert line["in_equation"] == pytest.approx(line["when_clipped"], rel=0.05)
    assert line[name] < 0.8 * line["in_equation"]
    assert line["note"].startswith(f"Clipping the numbers: from {line[name]:.4g} to")


@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")
def test_cox_ratios_of_a_real_file_are_lifelines(real_data, tmp_path):
    table = pd.read_csv(real_data / "mgus.csv").drop(columns="id")
    flags = {"positive": "progression", "competing": "death", "time": "months", "horizon": 120}
    model = clinrisk.train(table, "status", model="cox", notify=ignore, **flags)
    sheet = exported(model, tmp_path)
    design = table.drop(columns=["status", "months"]).assign(sex=table["sex"] == "M").astype(float)
    died = (table["status"] == "death") & (table["months"] <= 120)
    design = design.fillna(design.mean()).assign(months=table["months"].clip(upper=120), died=died)
    fit = CoxPHFitter().fit(design, "months", "died")
    lines = sheet.query("cause == 'competing' and term in ('number', 'level')").set_index("column")
    expected = np.exp(np.column_stack([fit.params_, fit.confidence_intervals_]))
    np.testing.assert_allclose(lines[["hazard_ratio", "low", "high"]], expected, rtol=1e-3)
    np.testing.assert_allclose(lines["in_equation"], lines["when_clipped"], rtol=0.03)
    assert lines.loc["creat", "note"].startswith("Clipping the numbers: from 1.072 to 1.2")
    np.testing.assert_allclose(sheet.groupby("cause")["slope"].mean(), 1)
    assert set(lines["measure"]) == {"cause-specific hazard ratio"}
    assert "Efron's method, and follow-up is censored at the horizon, 120" in notes(sheet)
    assert "Cause-specific hazard ratio (95% interval)" in card_document(model, "m").html()


def test_the_notes_say_how_this_model_was_fitted(tmp_path):
    table = TABLE[[*QUESTIONS, "status", "years"]][:400].assign(w=np.arange(400) % 3 + 1)
    flags = {"time": "years", "horizon": 5, "positive": ["relapse", "death"]}
    schema = clinrisk.train(
        table.drop(columns="w"), "status", model="cox", notify=ignore, **flags
    ).schema
    model = clinrisk.train(table, schema=schema.changed(weight="w"), model="cox", notify=ignore)
    text = notes(exported(model, tmp_path))
    assert "robust (sandwich)" in text and "cause-specific" not in text
    # A card from before Efron's method was used has no record of the fit.
    assert "Breslow's method" in notes(exported(model.with_card(ordinary_fit={}), tmp_path))
