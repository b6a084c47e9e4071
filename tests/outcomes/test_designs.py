"""Sampling weights, delayed entry and dependent censoring, against peers and the truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter, KaplanMeierFitter
from scipy.special import logit
from sklearn import metrics

from clinrisk import ClinriskError
from clinrisk.data.cohort import read_cohort
from clinrisk.data.layout import Layout
from clinrisk.evaluation.bands import make_bands, pooled
from clinrisk.evaluation.metrics import evaluate
from clinrisk.evaluation.table_one import table_one
from clinrisk.evaluation.thresholds import diagnostic_accuracy
from clinrisk.outcomes.influence import mean
from clinrisk.training.ratios import unpenalized_coefficients
from tests.simulated_designs import (
    FORECAST,
    HORIZON,
    YES_NO,
    censored,
    entering_late,
    oversampled,
    population,
    rows_of,
    schema_for,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::lifelines.exceptions.StatisticalWarning", "ignore::pandas.errors.Pandas4Warning"
)
SAMPLE = oversampled(population(3_000))


def values(table, outcome=FORECAST):
    found = evaluate(rows_of(table, outcome), table["risk"].to_numpy(), 0.2).metrics
    return {name: estimate.value for name, estimate in found.items()}


def test_weighted_measures_match_scikit_learn_and_statsmodels():
    y, p, weights = (SAMPLE[name].to_numpy() for name in ("ill", "risk", "weight"))
    design = sm.add_constant(logit(p))
    fit = sm.GLM(y, design, sm.families.Binomial(), var_weights=weights).fit(cov_type="HC0")
    expected = {
        "auroc": metrics.roc_auc_score(y, p, sample_weight=weights),
        "brier": metrics.brier_score_loss(y, p, sample_weight=weights),
        "average_precision": metrics.average_precision_score(y, p, sample_weight=weights),
        "calibration_slope": fit.params[1],
        "mean_risk": np.average(p, weights=weights),
    }
    found = evaluate(rows_of(SAMPLE, YES_NO), p).metrics
    assert {name: found[name].value for name in expected} == pytest.approx(expected, rel=1e-5)
    slope = found["calibration_slope"]
    np.testing.assert_allclose([slope.low, slope.high], fit.conf_int()[1], rtol=1e-4)


@pytest.mark.parametrize("outcome", [YES_NO, FORECAST])
def test_whole_weights_give_the_estimates_of_repeated_rows(outcome):
    table = censored(entering_late(population(600)))
    table["weight"] = np.random.default_rng(0).integers(1, 4, len(table))
    repeated = table.loc[table.index.repeat(table["weight"])].drop(columns="weight")
    assert values(table, outcome) == pytest.approx(values(repeated, outcome), rel=1e-5)


def test_rescaling_the_weights_changes_nothing():
    for factor in (1_000, 1 / 7):
        rescaled = rows_of(SAMPLE.assign(weight=SAMPLE["weight"] * factor))
        np.testing.assert_array_equal(rescaled.sampling, rows_of(SAMPLE).sampling)


@pytest.mark.parametrize("decimals", [4, 1])
def test_the_incidence_with_entry_and_weights_matches_lifelines(decimals):
    table = censored(entering_late(SAMPLE)).round({"years": decimals, "entry": decimals})
    table = table.query("years > entry")
    fitted = KaplanMeierFitter().fit(
        table["years"], table["status"], entry=table["entry"], weights=table["weight"]
    )
    assert rows_of(table).mean == pytest.approx(1 - fitted.predict(HORIZON), abs=1e-6)


@pytest.mark.parametrize("has_weights", [False, True])
def test_cox_ratios_with_ties_and_entry_match_lifelines(has_weights):
    table = censored(entering_late(SAMPLE if has_weights else population(1_500)))
    table = table.assign(years=np.ceil(table["years"]), entry=np.floor(table["entry"]))
    (found,) = unpenalized_coefficients(Layout(schema_for(table)), rows_of(table))
    table = table.assign(
        status=table["status"] * (table["years"] <= HORIZON),
        years=table["years"].clip(upper=HORIZON),
    )
    fitted = CoxPHFitter().fit(
        table.drop(columns=["ill", "risk"]),
        "years",
        "status",
        entry_col="entry",
        weights_col="weight" if has_weights else None,
    )
    np.testing.assert_allclose([e.value for e in found.values()], fitted.params_, atol=1e-4)
    if not has_weights:
        low = fitted.confidence_intervals_.iloc[:, 0]
        np.testing.assert_allclose([e.low for e in found.values()], low, atol=1e-4)


@pytest.mark.parametrize("frail_leave", [1, 6])
def test_each_influence_is_the_derivative_by_that_rows_weight(frail_leave):
    table = censored(entering_late(oversampled(population(900))), frail_leave=frail_leave)
    rows, risk = rows_of(table), table["risk"].to_numpy()
    assert rows.at_horizon.is_dependent == (frail_leave > 1)

    def statistics(sampling):
        return rows.outcome_type.statistics(rows.outcome, risk, 0.2, None, sampling)

    found = statistics(rows.sampling)
    for row in range(0, len(rows), 25):
        nudged = statistics(rows.sampling * (1 + 1e-4 * (np.arange(len(rows)) == row)))
        for name, statistic in found.items():
            slope = (nudged[name].value - statistic.value) / 1e-4
            scale = np.abs(statistic.influence).max()
            assert statistic.influence[row] == pytest.approx(slope, abs=0.02 * scale), name


@pytest.mark.parametrize("design", [lambda table: table, oversampled, entering_late])
@pytest.mark.parametrize("staggered", [False, True])
def test_with_planted_drop_out_the_measures_come_back_to_the_truth(design, staggered):
    whole = population(30_000)
    truth, table = (
        values(whole, YES_NO),
        censored(design(whole), frail_leave=6, staggered=staggered),
    )
    found = values(table)
    for name, tolerance in {
        "observed_rate": 0.012,
        "auroc": 0.01,
        "calibration_slope": 0.06,
    }.items():
        assert found[name] == pytest.approx(truth[name], abs=tolerance), name
    assert found["mean_risk"] == pytest.approx(truth["mean_risk"], abs=0.006)
    if design is not entering_late:
        assert (
            rows_of(table).at_horizon.unadjusted.incidence().value < truth["observed_rate"] - 0.03
        )


def test_a_group_that_has_all_left_is_warned_of_and_not_guessed_at():
    table = population(3_000)
    gone = (table["frail"] == 1) & (table["years"] > (leaving := 3 * table["noise"].rank(pct=True)))
    table = table.assign(years=table["years"].mask(gone, leaving), status=table["status"] * ~gone)
    cohort = read_cohort(Layout(schema_for(table)), table)
    assert not cohort.rows.at_horizon.is_dependent
    assert "never followed to the horizon" in cohort.warnings()[0]


def test_weights_that_cases_lack_are_refused_and_rows_outside_a_subcohort_are_not():
    lacking = SAMPLE.index % 2 == 0
    with pytest.raises(ClinriskError, match="every case has a weight of 1"):
        rows_of(SAMPLE.assign(weight=SAMPLE["weight"].mask(lacking & (SAMPLE["ill"] == 1))), YES_NO)
    table = SAMPLE.assign(weight=SAMPLE["weight"].mask(lacking & (SAMPLE["ill"] == 0)))
    assert len(rows_of(table, YES_NO)) == table["weight"].count()


def test_independent_censoring_gets_no_model_and_no_note():
    for seed in range(20):
        table = censored(population(1_000, seed), seed)
        assert not rows_of(table).at_horizon.is_dependent
    notes = evaluate(rows_of(table), table["risk"].to_numpy()).notes
    assert not any("depend" in note for note in notes)


def test_the_bands_stand_for_the_population():
    rows, risk = rows_of(SAMPLE, YES_NO), SAMPLE["risk"].to_numpy()
    bands = make_bands(rows, risk)
    count, predicted, observed = pooled(bands, rows.outcome_type)
    assert count == len(rows) and observed.value == pytest.approx(rows.mean)
    assert predicted == pytest.approx(np.average(risk, weights=SAMPLE["weight"]))
    chosen = len(bands) // 2
    cleared = (risk < bands[chosen].start).astype(float)
    expected = mean(cleared, rows.sampling * (1 - rows.outcome), is_share=True).estimate()
    found = diagnostic_accuracy(bands, chosen)["Specificity"]
    assert dict(found) == pytest.approx(dict(expected), abs=1e-3)


def test_table_one_counts_rows_and_weights_its_shares():
    layout, rows = Layout(schema_for(SAMPLE, YES_NO)), rows_of(SAMPLE, YES_NO)
    frail = next(line for line in table_one(layout, rows).lines if line[:2] == ("frail", "1"))
    share = np.average(SAMPLE["frail"], weights=SAMPLE["weight"])
    assert frail[2] == f"{SAMPLE['frail'].sum():,} ({share:.1%})"
    assert table_one(layout, replace(rows, sampling=None)).lines != table_one(layout, rows).lines


def test_unusable_weights_and_entry_times_are_counted():
    table = entering_late(SAMPLE).astype({"weight": object})
    table.loc[:1, "weight"], table.loc[2:3, "entry"] = [0, "Unknown"], [np.nan, 99]
    assert read_cohort(Layout(schema_for(table)), table).left_out == {
        "the entry time is blank or not known": 1,
        "follow-up ends at or before the entry time": 1,
        "the sampling weight is blank or 0": 2,
    }


@pytest.mark.parametrize("cell", [-1, "heavy", "70 kg", "<5", 1e30, 99_999])
def test_a_weight_that_is_no_plain_number_is_refused(cell):
    table = SAMPLE.assign(weight=pd.Series([cell, *SAMPLE["weight"][1:]], dtype=object))
    with pytest.raises(ClinriskError, match=r"sampling weight|decide every figure"):
        rows_of(table)


def test_a_time_scale_that_nobody_is_observed_from_is_refused():
    table = population(500).eval("entry = 2 + frail").query("years > entry")
    rows = rows_of(table)
    assert "hardly anyone is under" in rows.outcome_type.too_little_follow_up(rows.outcome, 10)
