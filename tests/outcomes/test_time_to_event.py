"""Reading a time and a status as people record them."""

import numpy as np
import pandas as pd
import pytest

from clinrisk import ClinriskError
from clinrisk.base.durations import round_times
from clinrisk.data.checks.inspection import inspect_table
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from tests.cures import cures
from tests.planted import SCHEMA, planted_table
from tests.simulated_hazards import cohort

TABLE = cohort(1_200).assign(years=lambda table: table["years"].clip(lower=0.01))
HINTS = {"target": "status", "time": "years", "horizon": 5, "positive": ["relapse"]}


def inspected(table=TABLE, **hints):
    hints = SchemaHints(**HINTS | {"competing": ["death"]} | hints)
    return inspect_table(table, resolve_schema(table, None, hints))


def edited(column, *cells):
    values = TABLE[column].astype(object)
    values.iloc[: len(cells)] = cells
    return TABLE.assign(**{column: values})


def test_the_time_is_no_question_and_its_name_gives_the_unit():
    found = inspected()
    assert [question.name for question in found.schema.questions] == list(TABLE.columns[:4])
    assert found.schema.outcome.period == "within 5 years" and not found.warnings
    assert found.as_json()["outcome"]["competing"] == ["death"]


def test_odd_times_are_counted():
    found = inspected(edited("years", -1, -2, None, "NA", 999, 0), missing={"years": ["999"]})
    assert found.cohort.left_out == {
        "the follow-up time is blank or not known": 3,
        "the follow-up time is negative": 2,
    }
    assert any("is 0 in 1 row" in warning for warning in found.warnings)


def test_other_statuses_are_censored_and_counted():
    found = inspected(edited("status", "Lost", "Lost", "moved", None, "RELAPSE "))
    assert found.cohort.left_out == {"the outcome is blank": 1}
    assert list(found.cohort.outcome["cause"][:4]) == [0, 0, 0, 1]
    assert any("'lost' (2 rows), 'moved' (1 row)" in warning for warning in found.warnings)


def test_censoring_a_death_is_warned_of():
    assert "competing" in cures(*inspected(competing=[]).warnings)


@pytest.mark.parametrize(
    ("table", "hints", "message"),
    [
        (edited("status", "relaps"), {}, "but holds 'relaps'"),
        (edited("years", "two"), {}, "should hold numbers, but holds 'two'"),
        (TABLE, {"horizon": -1}, "above 0"),
        (TABLE, {"horizon": float("nan")}, "above 0"),
        (TABLE, {"time": None}, "belong to a forecast"),
        (TABLE, {"time": "status"}, "may appear once"),
        (TABLE, {"competing": ["relapse"]}, "only one of"),
        (TABLE, {"case_control": True}, "case-control"),
        (TABLE, {"target": "marker"}, "time is named separately"),
    ],
)
def test_what_cannot_be_read_is_refused(table, hints, message):
    with pytest.raises(ClinriskError, match=message):
        inspected(table, **hints)


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"horizon": 7}, "Choose a horizon of 6 or less"),
        ({"horizon": None}, "how far ahead"),
        ({"positive": []}, "is the event"),
    ],
)
def test_what_is_still_needed_is_named(hints, message):
    assert message in inspected(**hints).obstacles[0]


def dated(pattern, days=None):
    start = pd.Timestamp("2001-01-01") + pd.to_timedelta(np.arange(len(TABLE)), "D")
    days = (TABLE["years"] * 365).round() if days is None else days
    dates = {"entry": pd.Series(start), "exit": start + pd.to_timedelta(days, "D")}
    written = {name: own.dt.strftime(pattern) if pattern else own for name, own in dates.items()}
    return TABLE.drop(columns="years").assign(**written), days


@pytest.mark.parametrize(
    "pattern",
    [
        None,
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d%b%Y",
        "%Y%m%d",
        "%b %d, %Y",
        "%Y-%m-%dT00:00:00",
    ],
)
def test_dates_give_the_days_between_them(pattern):
    table, days = dated(pattern)
    found = inspected(table, time="exit", start="entry", horizon=1826)
    np.testing.assert_array_equal(found.cohort.outcome["time"], days)
    assert len(found.schema.questions) == 4


def test_dates_that_could_be_read_two_ways_are_refused():
    table = TABLE.assign(entry="01/02/2001", exit="03/04/2005")
    with pytest.raises(ClinriskError, match="day or the month first"):
        inspected(table, time="exit", start="entry")
    with pytest.raises(ClinriskError, match="dates in one format"):
        inspected(table.assign(exit=44011), time="exit", start="entry")


def leaks(table, schema):
    return [w.split("'")[1] for w in inspect_table(table, schema).warnings if "follow-up time" in w]


@pytest.mark.parametrize("name", ["years", "futime", "OS_months", "TIMECVD", "x7"])
def test_a_follow_up_time_among_the_questions_is_a_leak(name):
    table = cohort(1_200, censoring=0.02).rename(columns={"years": name})
    hints = SchemaHints(target="status", positive=["relapse"], negative=["well", "death"])
    assert leaks(table, resolve_schema(table, None, hints)) == [name]


def test_a_second_time_is_a_leak_in_a_forecast_and_ordinary_times_are_not():
    table = TABLE.assign(z=TABLE["years"] * 12, sleep_hours=7 + TABLE["noise"])
    assert leaks(table, inspected(table).schema) == ["z"]
    assert not leaks(planted_table(2_000, seed=0), SCHEMA)


@pytest.mark.parametrize(
    ("horizon", "unit", "count"),
    [
        (120, "months", 10),
        (240, "months", 10),
        (1, "years", 4),
        (365, "days", 12),
        (7, "", 7),
        (0.3, "", 6),
    ],
)
def test_round_times_end_at_the_horizon(horizon, unit, count):
    times = round_times(horizon, unit)
    assert (len(times), times[-1]) == (count, horizon) and (np.diff([0, *times]) > 0).all()


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("status", TABLE["status"].map({"well": 0, "relapse": 1, "death": 2}), "code it otherwise"),
        (
            "status",
            TABLE["status"].replace({"well": "relapse", "relapse": "x"}),
            "code it otherwise",
        ),
        ("years", TABLE["years"].mask(TABLE["status"] == "well"), "blank in 100% of the censored"),
    ],
)
def test_a_later_file_that_would_give_wrong_risks_is_refused(column, values, message):
    with pytest.raises(ClinriskError, match=message):
        inspect_table(TABLE.assign(**{column: values}), inspected().schema)


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        (edited("years", 999, 999), "is 999 in 2 rows"),
        (TABLE.assign(years=TABLE["years"] * 365), "longer than a life"),
        (TABLE.assign(status=TABLE["status"].replace("death", "well")), "No row has the competing"),
        (
            TABLE.assign(
                years=TABLE["years"].mask((TABLE["status"] == "well") & (TABLE["noise"] > 1))
            ),
            "biases",
        ),
    ],
)
def test_a_doubtful_later_file_is_warned_of(table, warning):
    assert warning in " ".join(inspect_table(table, inspected().schema).warnings)


@pytest.mark.parametrize("name", ["alive", "event_free", "censored"])
def test_yes_is_not_taken_for_the_event_in_a_column_about_its_absence(name):
    table = TABLE.assign(**{name: TABLE["status"] == "well"}).drop(columns="status")
    assert "positive" in cures(*inspected(table, target=name, positive=[], competing=[]).obstacles)
