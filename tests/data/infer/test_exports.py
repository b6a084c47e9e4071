import itertools

import numpy as np
import pytest

import clinrisk
from clinrisk import ClinriskError
from tests.data.infer.guessing import as_file, export, inspected, labels, read

DICTIONARY = """\
Field,Form,Section,Field Type,Label,Choices,Note,Validation,Min,Max,Identifier?
record_id,main,,text,Record,,,,,,
weight,main,,text,Weight,,kg,number,40,120,
hx,history,,checkbox,History,"1, Stroke | 2, Gout | 99, Unknown",,,,,
years,history,,text,Years ill,,,integer,,,
"""
NAN = np.nan


def lists(options, separator):
    sizes = range(1, len(options) + 1)
    return [separator.join(c) for n in sizes for c in itertools.combinations(options, n)]


def test_redcaps_missing_data_codes_are_missing():
    schema = inspected(export({"smoker": [0, 1, "NI", "NASK"], "home": ["NI", "UK"]})).schema
    assert labels(schema.question("smoker")) == ["0", "1"]
    assert labels(schema.question("home")) == ["NI", "UK"]


def test_a_ticked_unknown_and_an_unopened_form_are_unknown():
    columns = {
        "hx___1": [1, 0, 0, 0, 0, 0],
        "hx___2": [1, 0, 0, 0, 0, 1],
        "hx___99": [0, 0, 1, 0, 0, 1],
        "years": [3, None, None, None, 0, 9],
        "history_complete": [2, 2, 2, 0, 0, 2],
    }
    schema = inspected(export(columns, DICTIONARY)).schema
    # The new file comes without its dictionary.
    values, _ = read(schema, "hx", columns)
    np.testing.assert_equal(values, [[1, 1], [0, 0], [NAN, NAN], [NAN, NAN], [0, 0], [NAN, 1]])


def test_a_value_outside_the_dictionarys_range_is_used():
    found = inspected(export({"weight": [*range(60, 99), 135]}, DICTIONARY))
    assert found.cohort.answers[39, 0] == 135
    assert "outside the dictionary's range in 6 rows" in " ".join(found.warnings)


def events(**follow_up):
    rng = np.random.default_rng(0)
    ages, outcomes = rng.integers(30, 90, 120), rng.integers(0, 2, 120)
    rows = []
    for record, (age, y) in enumerate(zip(ages, outcomes, strict=True)):
        own = {"study_no": record, "weight": 60 + record % 30}
        rows.append(own | {"redcap_event_name": "baseline", "age": age})
        rows.append(own | {"redcap_event_name": "month_12", "y": y} | follow_up)
    return as_file(rows), ages, outcomes


def test_a_records_events_are_joined_for_training_but_not_for_scoring():
    table, ages, outcomes = events()
    found = inspected(table)
    np.testing.assert_equal(found.cohort.answers[:, 1], ages)
    np.testing.assert_equal(found.cohort.outcome, outcomes)
    assert "joined by 'study_no'" in " ".join(found.warnings)
    model = clinrisk.train(table, "y", model="logistic", notify=print)
    assert (model.card.rows, len(model.predict(table, notify=print))) == (120, 240)


def test_rows_that_disagree_are_refused_with_the_cause():
    table, *_ = events(weight=200)
    with pytest.raises(ClinriskError, match=r"row for each event.*differ in 'weight'"):
        inspected(table)
    assert len(inspected(table, drop=["weight"]).cohort.outcome) == 120


@pytest.mark.parametrize("options", [["cough", "fever", "night_sweats"], ["1", "2", "3", "4"]])
def test_space_separated_answers_are_checkboxes(options):
    schema = inspected(export({"signs": lists(options, " ")})).schema
    assert [option.name for option in schema.question("signs").options] == options
    values, _ = read(schema, "signs", {"signs": [f"{options[1]} {options[0]}"]})
    assert values[0, :3].tolist() == [1, 1, 0]


def test_phrases_are_not_split_at_spaces():
    phrases = ["good", "very good", "poor", "very poor", "good enough"]
    assert inspected(export({"health": phrases})).schema.question("health").kind == "choice"


def test_own_words_in_a_list_are_one_option():
    own = [f"Asthma, secret {word}" for word in ("itch", "limp", "ache", "ache")]
    cells = own + lists(["Asthma", "Gout", "Stroke"], ", ") * 40
    schema = inspected(export({"ill": cells})).schema
    assert "secret" not in schema.to_toml()
    assert schema.question("ill").options[-1].name == "Other"
    assert read(schema, "ill", {"ill": ["Asthma, hiccups"]})[0].tolist() == [[1, 0, 0, 1]]


def test_a_kobo_question_is_asked_once():
    cells = lists(["cough", "fever", "rash"], " ")
    separate = {f"signs/{o}": [int(o in c) for c in cells] for o in ("cough", "fever", "rash")}
    schema = inspected(export({"signs": cells} | separate)).schema
    assert [question.name for question in schema.questions] == ["signs", "bmi"]


@pytest.mark.parametrize(
    "names",
    [
        ["Complete?", "Data Access Group"],
        ["redcap_data_access_group", "intake_complete"],
        ["Progress", "Status", "Duration (in seconds)", "LocationLatitude"],
        ["Collector ID", "Custom Data 1"],
        ["SubmitterID", "AttachmentsPresent", "place-Latitude"],
        ["__version__", "_gps_latitude", "_index"],
    ],
)
def test_a_tools_own_columns_are_left_out(names):
    excluded = inspected(export({name: [0, 1, 2] for name in names})).schema.excluded
    assert [name for name in names if "bookkeeping" in excluded[name]] == names


def test_a_question_with_such_a_name_is_kept():
    table = export({"record_id": range(240), "Status": [1, 2], "chemo_complete": [0, 0, 1]})
    assert list(inspected(table).schema.excluded) == ["record_id"]


def test_tagged_missing_values_are_missing():
    columns = {"crp": [".a", ".A", "._", *np.arange(30) / 7], "smoker": [0, 1, ".z"]}
    schema = inspected(export(columns)).schema
    assert schema.question("crp").kind == "number"
    assert labels(schema.question("smoker")) == ["0", "1"]
    for name in ("crp", "smoker"):
        values, flags = read(schema, name, {name: [".b"]})
        assert np.isnan(values).all() and not any(flags)


def test_limesurveys_columns_and_a_sequence_number_are_left_out():
    columns = {"hx[SQ1]": ["Y", None], "hx[SQ2]": [None, None, "Y"], "lastpage": [2, 3, 3]}
    columns |= {"seed": np.arange(240) ** 4, "SEQNO": 2022000001 + np.arange(50)}
    schema = inspected(export(columns | {"Sequence number": [0, 1, 2]})).schema
    assert set(schema.excluded) == {"lastpage", "seed", "SEQNO"} and not schema.patient_id
    assert read(schema, "hx", {"hx[SQ1]": ["Y"], "hx[SQ2]": [None]})[0].tolist() == [[1, 0]]
