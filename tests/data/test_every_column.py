"""Times, dates, filters and existing scores are read as a question's cells are."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.base.durations import DAYS_PER_UNIT
from clinrisk.base.errors import ignore
from clinrisk.cli.main import main
from clinrisk.data.cohort import read_cohort
from clinrisk.data.filters import parse_rules
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.data.layout import Layout
from clinrisk.evaluation.existing_score import read_score
from tests.cures import cures


def patients(seed=0, rows=240, first="2008-01-01"):
    random = np.random.default_rng(seed)
    age = random.integers(40, 85, rows)
    death, leaving = (
        random.exponential(3e3 * np.exp((62 - age) / 25)),
        random.uniform(9e2, 4e3, rows),
    )
    days = np.ceil(np.minimum(death, leaving)).astype(int)
    start = pd.Timestamp(first) + pd.to_timedelta(random.integers(0, 1_800, rows), "D")
    table = pd.DataFrame({"age": age, "days": days, "died": (death < leaving).astype(int)})
    risk = random.uniform(0.02, 0.9, rows).round(3)
    return table.assign(start=start, end=start + pd.to_timedelta(days, "D"), score=risk)


TABLE = patients()


def read(table, **hints):
    dates = "start" in hints
    given = {"target": "died", "time": "end" if dates else "days", "horizon": 1826} | hints
    drop = [
        name for name in table if name not in ("age", "died", given["time"], hints.get("start"))
    ]
    schema = resolve_schema(table, None, SchemaHints(drop=drop, **given))
    return read_cohort(Layout(schema), table)


def refusal(table, **hints):
    with pytest.raises(ClinriskError) as error:
        read(table, **hints)
    return error.value.notice


def through_file(table, folder, suffix):
    path = folder / f"table.{suffix}"
    getattr(table, f"to_{suffix}")(path, index=False)
    return clinrisk.read_table(path, notify=ignore)


TIMES = [
    lambda days: days.map("{:05}".format),
    lambda days: days.map("{} days".format),
    lambda days: days.map("{}d".format),
    lambda days: (days * 24).map("{} h".format),
    lambda days: (days / 7).map("{:.9f} Weeks".format),
    lambda days: (days / 365.25).map("{:.11f} yrs".format).where(days % 2 == 0, days.astype(str)),
    lambda days: days.map(lambda n: f"{n // 7} weeks {n % 7} days"),
    lambda days: days.map("{} days 00:00:00".format),
    lambda days: days.map("P{}D".format),
    lambda days: days.map("{}d 0H 0M 0S".format),
    lambda days: pd.to_timedelta(days, "D"),
]
PATTERNS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%d%b%Y", "%d-%b-%y", "%Y%m%d"]
PATTERNS += ["%b %d, %Y", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 01:00+01:00", "%m/%d/%Y 12:00 AM"]
DATES = [
    lambda dates: dates,
    lambda dates: (dates - pd.Timestamp("1899-12-30")).dt.days,
    *(lambda dates, pattern=pattern: dates.dt.strftime(pattern) for pattern in PATTERNS),
]
SCORES = [
    lambda risks: risks,
    lambda risks: risks.map("{:.1%}".format),
    lambda risks: (100 * risks).map("{:.1f} %".format),
    lambda risks: risks.map("{:.1%}".format).where(risks.index % 7 == 0, (100 * risks).round(1)),
]


@pytest.mark.parametrize("seed", range(2 * len(DATES)))
def test_the_same_cohort_comes_back_however_it_is_written(seed, tmp_path):
    plain = patients(seed, 80, ["2008-01-01", "1967-01-01", "1996-01-01"][seed % 3])
    as_date = DATES[seed % len(DATES)]
    written = plain.assign(
        days=TIMES[seed % len(TIMES)](plain["days"]),
        start=as_date(plain["start"]),
        end=as_date(plain["end"]),
        score=SCORES[seed % len(SCORES)](plain["score"]).astype(str),
    )
    for table in (written, *(through_file(written, tmp_path, s) for s in ("csv", "parquet"))):
        for hints in ({}, {"start": "start"}):
            cohort = read(table, compare=["score"], **hints)
            np.testing.assert_allclose(cohort.outcome["time"], plain["days"], rtol=1e-8)
        risks, is_points, _ = read_score(cohort, "score")
        assert not is_points and np.allclose(risks, plain["score"])
        middle = plain["start"].median().date()
        rules = parse_rules([f"start<={middle}", "days>=700.5"])
        expected = (plain["start"].dt.date <= middle) & (plain["days"] > 700)
        assert list(read(table, rules=rules).table_rows) == list(plain.index[expected])


def test_cells_give_the_unit_that_the_name_lacks():
    table = TABLE.assign(followed=pd.to_timedelta(TABLE["days"], "D"))
    assert read(table, time="followed").schema.outcome.period == "within 5 years"
    in_years = read(table, time="followed", time_unit="years", horizon=5)
    np.testing.assert_allclose(in_years.outcome["time"], TABLE["days"] / 365.25)


def test_one_cell_with_a_unit_does_not_give_the_others_theirs():
    table = TABLE.assign(followed=["2 years", *TABLE["days"][1:].astype(str)])
    assert "time_unit" in cures(refusal(table, time="followed"))


def test_a_missing_word_is_a_missing_time():
    table = TABLE.assign(days=["Unknown", "--", *TABLE["days"][2:].astype(str)])
    assert read(table).left_out == {"the follow-up time is blank or not known": 2}


def test_a_schema_keeps_its_period_in_another_unit():
    weeks = TABLE.assign(days=TABLE["days"] / 7)
    outcome = resolve_schema(weeks, read(TABLE).schema, SchemaHints(time_unit="weeks")).outcome
    assert (
        outcome.follow_up_needed == pytest.approx(1826 / 7) and outcome.period == "within 5 years"
    )


@pytest.mark.parametrize(
    "placeholder", ["2099-12-31", "9999-12-31", "1900-01-01", f"{date.today().year + 2}-06-15"]
)
def test_a_placeholder_date_is_refused_by_name(placeholder):
    table = TABLE.assign(end=TABLE["end"].astype(str).mask(TABLE.index < 5, placeholder))
    notice = refusal(table, start="start")
    assert f"'{placeholder}'" in notice and "missing" in cures(notice)
    assert len(read(table, start="start", missing={"end": [placeholder]}).rows) == len(TABLE) - 5


def test_dates_that_were_all_moved_into_the_future_are_no_placeholders():
    table = patients(first="2150-01-01")
    np.testing.assert_array_equal(read(table, start="start").outcome["time"], table["days"])


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("01/02/2001", "03/04/2005", "day or the month first"),
        ("2001-02-01", 44011, "from which day they count"),
        (17562, 19000, "from which day they count"),
        (10201, 50403, "dates in one format"),
        (2001, 2005, "dates in one format"),
        (f"31/01/{date.today().year % 100 - 1}", f"31/01/{date.today().year % 100 + 4}", "century"),
    ],
)
def test_unclear_dates_are_refused(start, end, message):
    assert message in refusal(TABLE.assign(start=start, end=end), start="start")


def test_one_column_of_dates_settles_the_order_in_the_other():
    table = TABLE.assign(start="01/02/2001", end="25/02/2001")
    assert set(read(table, start="start").outcome["time"]) == {24}


@pytest.mark.parametrize(
    ("cells", "rule", "kept"),
    [
        ([">90", "60", "<15", "Unknown"], "x>=60", [0, 1]),
        ([">90", "90", "<15", "15"], "x>90", [0]),
        (["70 years", "64 years", "85+ years", "11 months"], "x>=65", [0, 2]),
        (["82 kg", "132 lb", "61 kg", "70 kg"], "x<61", [1]),
    ],
)
def test_a_filter_reads_limits_units_and_missing_words(cells, rule, kept):
    rows = read(TABLE.assign(x=cells * 60), rules=parse_rules([rule])).table_rows
    assert sorted(set(rows % 4)) == kept


def test_a_filter_knows_missing_codes_and_refuses_a_limit_that_it_cannot_place():
    table = TABLE.assign(x=[">90", "999", "120", "50"] * 60)
    rules = parse_rules(["x>=100"])
    assert "can't place '>90'" in refusal(table, rules=rules)
    rows = read(table, rules=rules, missing={"x": [">90", "999"]}).table_rows
    assert set(rows % 4) == {2}


def score_of(cells, name="score", **hints):
    return read_score(read(TABLE.assign(**{name: cells * 60}), compare=[name], **hints), name)


def test_a_score_is_read_at_its_limit_and_without_its_missing_codes():
    risks, is_points, notes = score_of([">60%", "5%", "n/a", "999"], missing={"score": ["999"]})
    np.testing.assert_allclose(risks[:4], [0.6, 0.05, np.nan, np.nan])
    assert not is_points and "60 cells read at the limit" in notes[0]
    assert list(score_of([60, 5, 1, 0.5], "QRISK (%)")[0][:2]) == [0.6, 0.05]


def test_a_score_on_two_scales_is_refused():
    with pytest.raises(ClinriskError, match="could be 40% or"):
        score_of(["41%", "0.57", "0.31", "22%"])


@pytest.fixture(scope="module")
def model():
    table = patients(rows=400)[["age", "days", "died"]]
    return clinrisk.train(table, "died", time="days", horizon=1826, model="cox", notify=ignore)


LATER = patients(1, 400)[["age", "days", "died"]]


@pytest.mark.parametrize("unit", ["hours", "weeks", "months", "years"])
def test_a_later_file_in_another_unit_is_refused_until_the_unit_is_given(model, unit):
    table = LATER.assign(days=LATER["days"] / DAYS_PER_UNIT[unit])
    with pytest.raises(ClinriskError, match=r"time_unit=\.\.\."):
        model.evaluate(table)
    right = model.evaluate(LATER)["observed_rate"]
    assert model.evaluate(table, time_unit=unit)["observed_rate"] == pytest.approx(right)
    in_cells = table.assign(days=table["days"].astype(str) + f" {unit}")
    assert model.evaluate(in_cells)["observed_rate"] == pytest.approx(right)


def test_plain_times_among_times_in_another_unit_are_not_taken_in_the_models(model):
    weeks = (LATER["days"] / 7).astype(str)
    with pytest.raises(ClinriskError, match="some have none"):
        model.evaluate(LATER.assign(days=weeks.where(LATER.index % 4 == 0, weeks + " weeks")))


@pytest.mark.parametrize("step", ["minimize", "audit"])
def test_a_privacy_step_refuses_times_in_another_unit(model, step, tmp_path, capsys):
    model.save(saved := str(tmp_path / "m.clinrisk"))
    LATER.assign(days=LATER["days"] * 7).to_csv(data := str(tmp_path / "d.csv"), index=False)
    flags = {
        "minimize": [data, "--agreement", "0.9", "--out", f"{saved}.short"],
        "audit": ["--members", data, "--others", data],
    }
    assert main([step, saved, *flags[step]]) == 2 and "another unit" in capsys.readouterr().err


def test_short_follow_up_is_confirmed_by_giving_the_models_own_unit(model):
    short = LATER.assign(
        days=LATER["days"].clip(upper=365), died=LATER["died"] * (LATER["days"] < 365)
    )
    with pytest.raises(ClinriskError, match="even if it is days"):
        model.evaluate(short, horizon=365)
    rate = model.evaluate(short, horizon=365, time_unit="days")["observed_rate"]
    assert rate == pytest.approx(short["died"].mean())
    by_header = short.rename(columns={"days": "days (d)"})
    assert model.evaluate(by_header, horizon=365)["observed_rate"] == rate


def test_recalibration_converts_the_files_unit(model, tmp_path, capsys):
    model.save(tmp_path / "m.clinrisk")

    def recalibrate(table, *flags):
        table.to_csv(tmp_path / "later.csv", index=False)
        files = [tmp_path / name for name in ("m.clinrisk", "later.csv", "new.clinrisk")]
        command = ["recalibrate", *files[:2], "--population", "ours", "--out", files[2], *flags]
        return main(list(map(str, command))) or clinrisk.load(files[2]).predict(
            LATER, notify=ignore
        )

    weeks = LATER.assign(days=LATER["days"] / 7)
    assert recalibrate(weeks) == 2 and "(--time-unit)" in capsys.readouterr().err
    converted = recalibrate(weeks, "--time-unit", "weeks")
    np.testing.assert_allclose(converted["risk"], recalibrate(LATER)["risk"], rtol=1e-4)


def test_a_later_files_own_statuses_are_declared_for_that_file(model):
    odd = LATER["died"].astype(str).mask((LATER["died"] == 0) & (LATER.index < 50), "Lost")
    table = LATER.assign(died=odd.mask(LATER.index >= 390, "Not first tumor"))
    with pytest.raises(ClinriskError, match=r"censored \(negative="):
        model.evaluate(table)
    given = {"negative": "Lost", "missing": {"died": "Not first tumor"}, "notify": ignore}
    assert model.evaluate(table, **given) == model.evaluate(LATER[:390])
    other_codes = LATER.assign(died=(LATER["died"] + 1).mask(LATER.index >= 390, "Unknown"))
    assert model.evaluate(other_codes, positive=2, negative=1, notify=ignore) == model.evaluate(
        LATER[:390]
    )
    with pytest.raises(ClinriskError, match="no competing event"):
        model.evaluate(table, competing="Lost")


def test_a_header_gives_the_unit_of_a_later_files_times():
    names = {"days": "follow_up_days"}
    table = patients(rows=400)[["age", "days", "died"]].rename(columns=names)
    options = {"time": "follow_up_days", "horizon": 1826, "model": "cox", "notify": ignore}
    model = clinrisk.train(table, "died", **options)
    weeks = LATER.assign(days=LATER["days"] / 7).rename(columns={"days": "Follow-up (weeks)"})
    right = model.evaluate(LATER.rename(columns=names))["observed_rate"]
    assert model.evaluate(weeks)["observed_rate"] == pytest.approx(right)
    with pytest.raises(ClinriskError, match="is in weeks, and the time unit was given as days"):
        model.evaluate(weeks, time_unit="days")
    assert not model.predict(weeks)["flags"].str.contains("ollow").any()


def test_a_schemas_threshold_stays_only_with_its_period():
    schema, table = read(TABLE).schema, TABLE[["age", "days", "died"]]
    action = {"threshold": 0.3, "above": "Refer.", "below": "Wait.", "reason": "At 5 years."}
    schema, said = schema.changed(outcome=schema.outcome.changed(action=action)), []
    model = clinrisk.train(table, schema=schema, horizon=365, model="cox", notify=said.append)
    assert not model.schema.outcome.action and "has no threshold" in said[0]
    weeks = table.assign(days=table["days"] / 7)
    assert resolve_schema(weeks, schema, SchemaHints(time_unit="weeks")).outcome.action
