"""Reading a time and a status as people record them."""

import numpy as np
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


def test_the_user_says_what_each_of_several_statuses_means():
    table = edited("status", "Lost", "Lost", "N/A not first tumor", None, "RELAPSE ")
    with pytest.raises(ClinriskError, match="holds 'Lost', 'N/A not first tumor'") as refusal:
        inspected(table, negative=["well"])
    assert {"negative", "competing", "missing"} <= set(cures(refusal.value.notice))
    found = inspected(table, negative=["well", "Lost"], missing={"status": ["N/A not first tumor"]})
    assert found.cohort.left_out == {
        "the outcome is marked as not known": 1,
        "the outcome is blank": 1,
    }
    assert list(found.cohort.outcome["cause"][:3]) == [0, 0, 1]


def test_only_a_plain_word_among_several_statuses_is_censored_unasked():
    table = TABLE.assign(status=TABLE["status"].replace({"well": "Alive", "death": "Not cancer"}))
    with pytest.raises(ClinriskError, match="'Alive' for censored, but holds 'Not cancer' "):
        inspected(table, competing=[])


def test_censoring_a_death_is_warned_of():
    assert "competing" in cures(*inspected(competing=[], negative=["well", "death"]).warnings)


@pytest.mark.parametrize(
    ("table", "hints", "message"),
    [
        (edited("status", "relaps"), {"negative": ["well"]}, "but holds 'relaps'"),
        (edited("years", "two"), {}, "should hold numbers of years, but holds 'two'"),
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
        ("status", TABLE["status"].map({"well": 0, "relapse": 1, "death": 2}), "but holds"),
        (
            "status",
            TABLE["status"].replace({"well": "relapse", "relapse": "x"}),
            "but holds 'x'",
        ),
        ("years", TABLE["years"].mask(TABLE["status"] == "well"), "in 100% of the censored"),
        ("years", TABLE["years"].mask(TABLE["status"] == "well", -3), "in 100% of the censored"),
        ("years", TABLE["years"] * 365, "longer than a life"),
    ],
)
def test_a_later_file_that_would_give_wrong_risks_is_refused(column, values, message):
    with pytest.raises(ClinriskError, match=message):
        inspect_table(TABLE.assign(**{column: values}), inspected().schema)


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        (edited("years", 99, 99), "is 99 in 2 rows"),
        (edited("years", ">5", "<1"), "2 cells read at the limit"),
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
