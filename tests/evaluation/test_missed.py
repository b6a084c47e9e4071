from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.errors import ignore
from clinrisk.cli.common import print_report
from clinrisk.data.cohort import Rows, read_cohort
from clinrisk.data.layout import Layout
from clinrisk.evaluation import gaps
from clinrisk.evaluation.existing_score import existing_score
from clinrisk.evaluation.flagging import Flagged, misses_few, withheld_rates
from clinrisk.evaluation.missed import who_is_missed
from clinrisk.evaluation.subgroups import Groups, shown_groups
from clinrisk.outcomes.binary import Binary
from clinrisk.report.card.summary import overall_verdict
from clinrisk.spec.clinical import PublishedScore
from tests import simulated_designs as designs
from tests.planted import planted_table, true_risk
from tests.training.fitting import validation

CUT = 0.25


def rates_of(table, outcome=designs.FORECAST):
    return Flagged.of(designs.rows_of(table, outcome), table["risk"].to_numpy() >= CUT).rates()


def values(rates):
    return {name: rate.value for name, rate in rates.items()}


def by_scikit_learn(table):
    flags, weights = table["risk"] >= CUT, table.get("weight")
    return {
        "sensitivity": recall_score(table["ill"], flags, sample_weight=weights),
        "specificity": recall_score(table["ill"], flags, pos_label=0, sample_weight=weights),
        "flagged": np.average(flags, weights=weights),
    }


def test_weighted_rates_are_scikit_learn_s_at_any_scale_of_the_weights():
    table = designs.oversampled(designs.population(2_000))
    rates = rates_of(table, designs.YES_NO)
    assert values(rates) == pytest.approx(by_scikit_learn(table))
    for name, rate in rates_of(table.assign(weight=table["weight"] * 1e3), designs.YES_NO).items():
        assert rate.model_dump() == pytest.approx(rates[name].model_dump())


def test_whole_weights_give_the_rates_of_repeated_censored_rows():
    table = designs.censored(designs.population(600))
    weights = np.random.default_rng(0).integers(1, 4, len(table))
    repeated = table.loc[table.index.repeat(weights)].reset_index(drop=True)
    assert values(rates_of(table.assign(weight=weights))) == pytest.approx(
        values(rates_of(repeated))
    )


def test_late_entry_and_drop_out_leave_the_population_s_rates():
    everyone = designs.population(20_000)
    seen = designs.censored(designs.entering_late(everyone), frail_leave=4).reset_index(drop=True)
    assert values(rates_of(seen)) == pytest.approx(by_scikit_learn(everyone), abs=0.015)


def test_intervals_cover_the_truth_under_weights_entry_and_censoring():
    truth, covered = by_scikit_learn(designs.population(200_000)), []
    for seed in range(100):
        table = designs.censored(designs.entering_late(designs.population(900, seed), seed), seed)
        rates = rates_of(designs.oversampled(table, seed).reset_index(drop=True))
        covered += [rate.low <= truth[name] <= rate.high for name, rate in rates.items()]
    assert 0.92 <= np.mean(covered) <= 0.98


def test_finding_every_case_still_has_an_interval():
    rows = Rows.of_outcomes(np.repeat([1.0, 0.0], 12), Binary())
    found = Flagged.of(rows, rows.outcome == 1).rates()["sensitivity"]
    assert (found.value, found.low) == pytest.approx((1, 0.7575), abs=1e-4)


def test_few_false_alarms_over_many_groups():
    rng, alarms = np.random.default_rng(0), []
    by = {"site": Groups({str(n): np.arange(600) % 8 == n for n in range(8)}, {}, np.zeros(600))}
    for _ in range(150):
        rows = Rows.of_outcomes((rng.random(600) < 0.3).astype(float), Binary())
        rows = replace(rows, sampling=rng.lognormal(0, 0.6, 600))
        model, score = (Flagged.of(rows, rng.random(600) < 0.75) for _ in range(2))
        tests = [*gaps.against_other_groups(model, by), *gaps.against_score(model, score, "s", by)]
        alarms.append(bool(gaps.clear_gaps(tests)))
    assert np.mean(alarms) <= 0.07


def planted(column="area", published=None, missed_in_south=100, for_card=False):
    """Each area has 200 cases and 800 others. The score misses 20 of each area's cases."""
    place = np.tile(np.arange(1_000), 3)
    area = np.repeat(["North", "South", "West"], 1_000)
    flags = (place >= np.where(area == "South", missed_in_south, 30)) & (place < 400)
    table = designs.population(3_000).assign(ill=(place < 200).astype(int), **{column: area})
    table["points"] = np.select([place < 20, place < 390, place < 600], [1, 6, 4], 2)
    schema = designs.schema_for(table, designs.YES_NO)
    schema = schema.changed(compare=["points"], published_scores=published or {})
    cohort, risks = read_cohort(Layout(schema), table), np.where(flags, 0.5, 0.1)
    scores = {"points": existing_score(schema, cohort, "points", risks, 0.2)}
    by = {column: shown_groups(cohort, column)}
    return who_is_missed(schema, cohort, risks, CUT, scores, by, for_card=for_card), schema


def test_a_planted_gap_is_named_with_its_figures():
    results, schema = planted()
    assert [(gap.group, gap.score) for gap in results.gaps] == [("South", "points"), ("South", "")]
    verdict = gaps.gaps_verdict(results, schema)
    assert (
        "is South, the model finds clearly fewer of the cases (50%) than 'points' does (90%)"
        in verdict
    )
    assert "trade-off" in verdict
    assert not planted(missed_in_south=30)[0].gaps


@pytest.mark.parametrize(("column", "is_named"), [("AgeCategory", False), ("stage", True)])
def test_age_bands_are_shown_but_not_named(column, is_named):
    results, _ = planted(column)
    assert results.model.groups[column]["South"]["sensitivity"].value == 0.5
    assert bool(results.gaps) == is_named


def test_points_are_cut_where_published_or_else_to_flag_as_many():
    published = {"points": PublishedScore(title="the old test", threshold=4)}
    scores = [planted(published=each)[0].scores["points"] for each in (published, None)]
    assert [(s.other.cut_off, s.basis) for s in scores] == [(4, "published"), (6, "matched")]


def test_a_card_does_not_give_back_three_missed_cases():
    three, eight = (planted(missed_in_south=n, for_card=True)[0].model for n in (3, 8))
    shown = [name for name, rates in three.groups["area"].items() if "sensitivity" in rates]
    # North covers for South, whose count would follow from the total.
    assert shown == ["West"] and "specificity" not in three.groups["area"]["South"]
    assert three.overall["sensitivity"].value == round(537 / 600, 2)
    assert (three.few_missed, eight.few_missed) == ({"area": ("South",)},) * 2
    exact = planted(missed_in_south=3)[0].model.groups["area"]["South"]
    assert exact["sensitivity"].value == pytest.approx(197 / 200)


@pytest.mark.parametrize("missed", [(1, 10), (9, 9)])
def test_few_missed_is_not_said_where_the_sum_would_give_the_count(missed):
    counts = np.array([[[50, n], [200, 300], [250, 300 + n]] for n in missed])
    assert withheld_rates(counts)[:, 0].all() and not misses_few(counts).any()


@pytest.fixture(scope="module")
def clinic():
    table = planted_table(3_000, 5)
    table["old"] = true_risk(table)
    table["ward"] = np.repeat(["Quiet", "Busy", "Main"], [400, 600, 2_000])
    table.loc[:399, "ill"] = np.repeat(["Yes", "No"], [3, 397])
    return table


def test_evaluate_gives_the_rates_overall_by_group_and_for_a_score(trained, clinic, capsys):
    model, asked = trained("logistic"), {"by": "ward", "compare": "old", "notify": ignore}
    report = model.evaluate(clinic, threshold=CUT, **asked)
    table = clinic.drop(columns="weight").assign(ill=(clinic["ill"] == "Yes").astype(int))
    ours = table.assign(risk=model.predict(clinic, notify=ignore)["risk"])
    for results, rows in ((report, ours), (report["compared"]["old"], table.eval("risk = old"))):
        for shown, part in ((results, rows), (results["by"]["ward"]["Busy"], rows[400:1_000])):
            expected = by_scikit_learn(part)
            assert {name: shown[name] for name in expected} == pytest.approx(expected)
            assert expected.keys() <= shown["intervals"].keys()
    quiet = report["by"]["ward"]["Quiet"]
    assert (quiet["n"], quiet["sensitivity"], quiet["observed_rate"]) == (400, None, None)
    assert quiet["flagged"] == pytest.approx((ours["risk"][:400] >= CUT).mean())
    print_report(report)
    assert f"{report['by']['ward']['Busy']['sensitivity']:.1%} (" in capsys.readouterr().out
    assert model.evaluate(clinic, **asked)["by"]["ward"]["Busy"]["flagged"] is None
    with pytest.raises(ClinriskError, match="between 0 and 1"):
        model.evaluate(clinic, threshold=25)


def test_a_card_names_a_pool_s_members_and_keeps_a_large_member_s_row(trained, clinic):
    measurement = validation(trained("logistic"), clinic).measurement(by=["ward"], threshold=CUT)
    wards = measurement.subgroups["ward"]
    assert list(wards) == ["Main", "Pooled: Busy; Quiet", "Busy", "Quiet"]
    for name in ("Busy", "Quiet"):
        assert (wards[name].events, list(wards[name].metrics)) == (None, ["mean_risk"])
        assert list(measurement.at_threshold.model.groups["ward"][name]) == ["flagged"]


def test_the_verdict_and_the_report_name_a_gap(trained, clinic, tmp_path):
    model = trained("logistic")
    is_low = model.predict(clinic, notify=ignore)["risk"] < CUT
    table = clinic.assign(
        area=pd.Series(np.where(is_low & (clinic.index % 2 == 0), "East", "West"))
    )
    measurement = validation(model, table).measurement(by=["area"], threshold=CUT)
    assert "'area' is East, the model finds clearly" in overall_verdict(measurement, model.schema)
    path = tmp_path / "report.html"
    clinrisk.write_validation(model, table, path, by="area", threshold=CUT, notify=ignore)
    assert "Who is missed" in path.read_text() and "a risk of 25% or more" in path.read_text()


@pytest.mark.parametrize(("spread", "is_shown"), [(1.0, True), (0.05, False)])
def test_a_card_shows_few_missed_only_where_the_weights_hide_their_count(spread, is_shown):
    table = designs.population(400).assign(
        weight=np.random.default_rng(0).lognormal(0, spread, 400)
    )
    schema = designs.schema_for(table, designs.YES_NO)
    cohort, risks = read_cohort(Layout(schema), table), np.full(400, 0.5)
    risks[np.flatnonzero(table["ill"] & table["frail"])[:3]] = 0
    by = {"frail": shown_groups(cohort, "frail")}
    found = who_is_missed(schema, cohort, risks, CUT, {}, by, for_card=True).model
    assert ("sensitivity" in found.groups["frail"]["1"]) == is_shown
