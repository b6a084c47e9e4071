"""The ways in to weights and entry times, and the refusals that keep either from being missed."""

import json
from functools import cache
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.validation import has_fit_parameter

import clinrisk
from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.base.progress import silent
from clinrisk.data.checks.inspection import inspect_table
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.layout import Layout
from clinrisk.federated.site import checked_cohort
from clinrisk.privacy.steps import PrivacySteps, Request
from clinrisk.report.card import description
from clinrisk.spec.kinds import KINDS
from clinrisk.training.trainer import Trainer
from tests import simulated_designs as designs

EVERYONE = designs.population(2_000).drop(columns="risk")
SURVEY = designs.oversampled(EVERYONE).drop(columns=["years", "status"])
SURVEY = SURVEY.rename(columns={"weight": "survey_weight"})
PLAIN = SURVEY.drop(columns="survey_weight")
WEIGHTED_RATE = np.average(SURVEY["ill"], weights=SURVEY["survey_weight"])
FOLLOWED = EVERYONE[:600].drop(columns="ill")
LATE = designs.entering_late(FOLLOWED)
FORECAST = {"target": "status", "time": "years", "horizon": 5}
FORECAST_FLAGS = ("--target", "status", "--time", "years", "--horizon", 5)
RNG = np.random.default_rng(0)


@cache
def weighted():
    return clinrisk.train(SURVEY, "ill", weight="survey_weight", model="logistic", notify=ignore)


@cache
def truncated():
    return clinrisk.train(LATE, **FORECAST, entry="entry", model="cox", notify=ignore)


def inspected(table, given=None, **hints):
    return inspect_table(table, resolve_schema(table, given, SchemaHints(**hints)))


def obstacles(table, given=None, **hints):
    return " ".join(inspected(table, given, **hints).obstacles)


@pytest.fixture
def saved(tmp_path):
    def save(table):
        table.to_csv(path := tmp_path / "data.csv", index=False)
        return path

    return save


@pytest.mark.parametrize(
    ("name", "values", "stops"),
    [
        *((name, RNG.uniform(50, 90, 300), True) for name in ("WTMEC2YR", "_LLCPWT", "pweight")),
        *((name, RNG.uniform(1, 3, 300), True) for name in ("ipw", "Sampling weight")),
        ("wt", RNG.lognormal(10, 0.8, 300), True),
        ("wt", 1 / RNG.uniform(0.05, 1, 300), True),
        ("weight", RNG.choice([1, 5.93], 300), True),
        ("wt", RNG.normal(75, 15, 300), False),
        ("weight", RNG.normal(3.2, 0.6, 300), False),
        ("weight", RNG.uniform(500, 4500, 300), False),
        ("weight", RNG.lognormal(2.8, 0.8, 300), False),
        ("weight", np.where(RNG.random(300) < 0.15, 9999, RNG.normal(170, 30, 300)), False),
        ("weight", RNG.choice([1, 2, 3, 9], 300), False),
        ("weight", RNG.normal(size=300), False),
        ("weight", RNG.choice(np.arange(1.5, 5, 0.5), 300), False),
        *((name, RNG.lognormal(8, 1, 300), False) for name in ("birth_weight", "pwt")),
    ],
)
def test_a_sampling_weight_stops_training_and_a_body_weight_does_not(name, values, stops):
    table = PLAIN[:300].assign(**{name: values.round(2)})
    assert ("looks like a sampling weight" in obstacles(table, target="ill")) == stops


@pytest.mark.parametrize(
    ("name", "values", "stops"),
    [
        *((name, LATE["entry"], True) for name in ("entry", "tstart", "time_to_referral")),
        ("age_at_entry", RNG.uniform(40, 80, len(LATE)), False),
        ("entry criteria", LATE["entry"], False),
        ("referral", RNG.integers(2, size=len(LATE)), False),
        ("time_to_referral", RNG.uniform(0, 8, len(LATE)), False),
    ],
)
def test_an_entry_time_stops_a_forecast_and_a_covariate_does_not(name, values, stops):
    table = LATE.drop(columns="entry").assign(**{name: values})
    assert ("looks like an entry time" in obstacles(table, **FORECAST)) == stops


def test_an_age_at_entry_below_every_time_in_days_is_a_question():
    table = FOLLOWED.assign(years=100 + 365 * FOLLOWED["years"], age_entry=RNG.uniform(40, 80, 600))
    table = table.rename(columns={"years": "days"})
    assert not obstacles(table, target="status", time="days", horizon=1826)


def test_each_cure_settles_the_column_and_a_written_schema_does_not(run, saved, tmp_path):
    path, schema = saved(SURVEY), tmp_path / "schema.toml"
    cures = ["--weight survey_weight", "--drop survey_weight", '--kind "survey_weight=number"']
    run("inspect", path, "--target", "ill", "--write-schema", schema)
    for flags in (["--target", "ill"], ["--schema", schema]):
        status, _, error = run("train", path, *flags, "--out", tmp_path / "model")
        assert status and all(cure in error for cure in cures)
    for cure in [*cures, "--weight none"]:
        flags = cure.replace('"', "").split()
        report = json.loads(run("inspect", path, "--target", "ill", *flags, "--json")[1])
        assert "looks like" not in str(report["warnings"])
        assert (report["weight"] == "survey_weight") == (cure == cures[0])
        assert ("survey_weight" in str(report["features"])) == (cure == cures[2])


def test_a_declared_schema_must_mention_the_column(saved):
    schema = designs.schema_for(PLAIN, designs.YES_NO)
    with pytest.raises(ClinriskError, match='weight="survey_weight"'):
        clinrisk.train(saved(SURVEY), schema=schema)
    assert not obstacles(SURVEY, schema.changed(excluded={"survey_weight": "not needed"}))


def test_a_schemas_weight_may_be_absent_or_declined():
    schema = weighted().schema
    assert weighted().card.outcome_mean == pytest.approx(WEIGHTED_RATE, abs=0.01)
    without = inspected(PLAIN, schema)
    assert "every row counts alike" in without.warnings[0] and not without.obstacles
    assert "looks like a sampling weight" in obstacles(SURVEY, without.schema)
    for hints in ({"weight": "none"}, {"drop": ["survey_weight"]}):
        declined = inspected(SURVEY, schema, **hints)
        assert declined.cohort.rows.sampling is None and not declined.obstacles


def test_evaluate_uses_the_models_weights_or_says_that_it_has_none(saved):
    def rate(table, **options):
        notes = []
        report = weighted().evaluate(saved(table), **options, notify=notes.append)
        return pytest.approx(report["observed_rate"], abs=1e-6), " ".join(notes)

    renamed = SURVEY.rename(columns={"survey_weight": "ipw"})
    assert rate(SURVEY) == (WEIGHTED_RATE, "")
    assert rate(renamed, weight="ipw") == (WEIGHTED_RATE, "")
    assert rate(SURVEY, weight="none") == (SURVEY["ill"].mean(), "")
    assert "no column 'survey_weight'" in rate(PLAIN)[1]
    assert 'weight="ipw"' in rate(renamed)[1]


def test_recalibration_stops_at_a_lookalike_and_takes_the_files_design(run, saved, tmp_path):
    weighted().save(old := tmp_path / "old.clinrisk")
    table = designs.oversampled(designs.population(1_500, 1)).rename(columns={"weight": "ipw"})
    new = tmp_path / "new.clinrisk"
    command = ("recalibrate", old, saved(table), "--population", "others", "--out", new)
    status, _, error = run(*command)
    assert status and "--weight ipw" in error and not new.exists()
    run(*command, "--weight", "ipw")
    model = clinrisk.load(new)
    assert model.schema.weight == "ipw"
    expected = np.average(table["ill"], weights=table["ipw"])
    assert model.card.outcome_mean == pytest.approx(expected, abs=0.01)
    run(*command, "--weight", "none")
    assert not clinrisk.load(new).schema.weight


def test_a_time_unit_converts_the_entry_times_too():
    in_months = LATE.assign(years=12 * LATE["years"], entry=12 * LATE["entry"])
    same = truncated().evaluate(in_months, time_unit="months", notify=ignore)
    usual = truncated().evaluate(LATE, notify=ignore)
    assert same["observed_rate"] == pytest.approx(usual["observed_rate"], abs=1e-6)
    ignored = truncated().evaluate(LATE, entry="none", notify=ignore)
    assert ignored["observed_rate"] < usual["observed_rate"] - 0.02
    with pytest.raises(ClinriskError, match="is in days, and the follow-up is in years"):
        inspected(LATE.rename(columns={"entry": "entry_days"}), **FORECAST, entry="entry_days")


def test_predict_needs_neither_column():
    for model, table in ((weighted(), SURVEY), (truncated(), LATE)):
        answers = table[["marker", "frail", "noise"]]
        assert model.predict(answers)["risk"].equals(model.predict(table)["risk"])


def test_the_card_names_the_design():
    for model, method in ((weighted(), "Sampling weights were used"), (truncated(), "left trunc")):
        assert method in description.method(model)[1]
    sample = dict(description.data(truncated())[1].to_numpy())
    assert (sample["Follow-up"], sample["Entry times"]) == ("years", "entry")


def test_start_stop_rows_are_refused_whatever_is_said():
    patients = FOLLOWED.assign(patient_id=range(600), tstart=0.0)
    long = patients[patients["years"] > 2]
    parts = [patients.drop(long.index), long.assign(years=2.0, status=0), long.assign(tstart=2.0)]
    for hints in ({}, {"entry": "tstart"}, {"entry": "tstart", "repeats": True}):
        assert "start-stop intervals" in obstacles(pd.concat(parts), **FORECAST, **hints)
    assert "several rows for" in obstacles(pd.concat(parts), **FORECAST, drop=["tstart"])


def test_endpoints_are_refused_until_one_is_chosen_and_two_eyes_can_be_declared(run, saved):
    patients = FOLLOWED.assign(USUBJID=[f"01-{n:04}" for n in range(600)])
    relapse = patients.assign(PARAMCD="PFS", years=patients["years"] / 2)
    path = saved(pd.concat([patients.assign(PARAMCD="OS"), relapse]))

    def report(*flags):
        return json.loads(run("inspect", path, *FORECAST_FLAGS, *flags, "--json")[1])

    assert '--keep "PARAMCD=VALUE"' in report()["warnings"][0]
    assert "several rows for" in report("--group", "USUBJID")["warnings"][0]
    for flags, rows in ((["--keep", "PARAMCD=OS"], 600), (["--repeats"], 1_200)):
        settled = report(*flags)
        assert "several rows" not in str(settled["warnings"]) and settled["rows_used"] == rows


def test_age_as_the_time_scale_is_asked_about_and_then_refused_with_the_reason():
    ages = RNG.uniform(40, 80, 600).round()
    table = FOLLOWED.assign(age_entry=ages, age_exit=ages + FOLLOWED["years"]).drop(columns="years")
    hints = {"target": "status", "time": "age_exit", "horizon": 75}
    assert "'age_entry' looks like an entry time" in obstacles(table, **hints)
    assert "If the times are ages" in obstacles(table, **hints, entry="age_entry")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"model": "knn"}, "can't honour sampling weights"),
        ({"dp_epsilon": 1.0}, "can't honour the sampling weights"),
        ({"case_control": True}, "give absolute risks"),
        ({"entry": "noise"}, "belongs to a forecast"),
    ],
)
def test_what_cannot_honour_the_design_refuses(options, reason):
    with pytest.raises(ClinriskError, match=reason):
        clinrisk.train(SURVEY, "ill", weight="survey_weight", notify=ignore, **options)


def test_a_kind_takes_weights_exactly_if_its_estimator_does():
    for kind in KINDS.values():
        for path in kind.estimators.values():
            assert has_fit_parameter(resolve_name(path)(), "sample_weight") == kind.takes_weights


def test_a_site_refuses_weights_and_their_lookalikes():
    schema = designs.schema_for(PLAIN, designs.YES_NO)
    for form in (schema, schema.changed(weight="survey_weight")):
        with pytest.raises(ClinriskError, match="can't honour"):
            checked_cohort(Layout(form), SURVEY, "A", ignore)


def step(table, **request):
    return PrivacySteps(weighted(), "m", table, Request(**request), Trainer("cpu"), silent).run()


@pytest.mark.parametrize("name", ["anonymize", "noise", "minimize"])
def test_a_privacy_step_keeps_the_populations_risk_and_needs_the_weights(name):
    request = {"step": name, "quasi": ["noise"], "epsilon": 100, "public_schema": True}
    with pytest.raises(ClinriskError, match="would be fitted to the sample"):
        step(PLAIN, **request)
    output = step(SURVEY, **request)
    risks = output.predictor.predict(EVERYONE, notify=ignore)["risk"]
    assert risks.mean() == pytest.approx(EVERYONE["ill"].mean(), abs=0.03)
    if name != "minimize":
        assert "passed on unchanged" in output.predictor.card.privacy[0].notes[-1]
    if name == "anonymize":
        assert output.released["survey_weight"].equals(SURVEY["survey_weight"])


def test_an_audit_needs_no_weights():
    table = PLAIN.assign(source=np.resize(["members", "others"], len(PLAIN)))
    assert step(table, step="audit", source="source").predictor.card.privacy[-1].kind == "audit"


def test_an_estimator_takes_sample_weight():
    answers = PLAIN.drop(columns="ill")
    model = clinrisk.RiskClassifier("logistic").fit(answers, PLAIN["ill"], SURVEY["survey_weight"])
    risks = model.predict_proba(answers)[:, 1]
    mean = np.average(risks, weights=SURVEY["survey_weight"])
    assert mean == pytest.approx(WEIGHTED_RATE, abs=0.01)


def test_an_entry_time_in_another_unit_or_as_a_date_stops_training():
    in_days = LATE.drop(columns="entry").assign(entry_days=(LATE["entry"] * 365).round())
    assert "'entry_days' looks like an entry time" in obstacles(in_days, **FORECAST)
    diagnosed = pd.Timestamp("2005-03-14")
    dates = {
        "dx_date": diagnosed,
        "entry_date": diagnosed + pd.to_timedelta(in_days["entry_days"], "D"),
    }
    dated = in_days.drop(columns="entry_days").assign(**dates)
    assert "'entry_date' looks like an entry time" in obstacles(dated, **FORECAST)


def test_intervals_are_refused_even_without_their_start_times():
    first = FOLLOWED.assign(tstart=0.0, years=FOLLOWED["years"] / 2, status=0)
    table = pd.concat([first, FOLLOWED.assign(tstart=first["years"])]).reset_index(names="subj")
    assert "start-stop" in obstacles(table, **FORECAST, drop=["tstart"], repeats=True)
