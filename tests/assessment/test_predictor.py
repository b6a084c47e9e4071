import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import clinrisk
from clinrisk import ClinriskError
from tests.planted import KINDS, SCHEMA, planted_table, true_risk


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_row_gives_the_prevalence_and_a_flag(kind, trained):
    with pytest.warns(UserWarning, match="no column for 'smoker'"):
        result = trained(kind).predict(pd.DataFrame({"age": [None]})).iloc[0]
    assert result["risk"] == pytest.approx(
        (planted_table(24_000, 0)["ill"] == "Yes").mean(), abs=1e-3
    )
    assert (result["answered"], "no usable answers" in result["flags"]) == (0, True)


@pytest.mark.parametrize("kind", KINDS)
def test_unknown_none_and_zero_give_different_risks(kind, trained):
    rows = planted_table(1, seed=1).loc[[0, 0, 0, 0]].reset_index(drop=True)
    rows[["itch", "bleed", "ache"]] = 0.0
    rows.loc[1, ["itch", "bleed", "ache"]] = None
    rows["age"] = [60, 60, 0, None]
    none, unknown_group, zero, unknown_number = trained(kind).predict(rows)["risk"]
    assert unknown_group > none * 1.2
    assert unknown_number > zero * 2


def test_columns_may_be_reordered_recased_or_extra(trained):
    table = planted_table(20, seed=1)
    shuffled = table.iloc[:, ::-1].rename(columns=str.upper).assign(note="x")
    model = trained("attentive")
    pd.testing.assert_frame_equal(model.predict(shuffled), model.predict(table))


def test_a_table_with_no_shared_column_is_refused(trained):
    with pytest.raises(ClinriskError, match="shares no column"):
        trained("logistic").predict(pd.DataFrame({"colour": ["red"]}))


def test_a_file_without_events_gives_what_can_be_computed(trained):
    report = trained("logistic").evaluate(planted_table(100, seed=1).assign(ill="No"))
    assert report["auroc"] is None
    assert report["brier"] > 0
    assert "No row has the event" in report["notes"][0]


def test_a_case_control_model_recovers_the_risk_only_from_a_baseline():
    population = planted_table(30_000, seed=2)
    sample = population.groupby("ill").head(2_400)
    schema = SCHEMA.changed(outcome=SCHEMA.outcome.changed(case_control=True))
    model = clinrisk.train(sample, schema=schema, model="logistic")
    rows, baseline = planted_table(500, seed=3), (population["ill"] == "Yes").mean()
    assert "risk" not in model.predict(rows)
    results = model.predict(rows, baseline_risk=baseline)
    assert np.abs(results["risk"] - true_risk(rows)).mean() < 0.02
    np.testing.assert_allclose(
        results["risk"], expit(logit(baseline) + np.log(results["relative_odds"]))
    )


def test_a_baseline_is_refused_where_it_has_no_meaning(trained):
    with pytest.raises(ClinriskError, match="only to a case-control model"):
        trained("logistic").predict(planted_table(1, seed=1), baseline_risk=0.1)
