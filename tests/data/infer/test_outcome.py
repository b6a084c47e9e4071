import pytest

from clinrisk import ClinriskError
from tests.cures import cures
from tests.data.infer.guessing import export, inspected


def events_and_rows(values, **hints):
    outcome = inspected(export({"y": values}), **hints).cohort.outcome
    return outcome.sum(), len(outcome)


@pytest.mark.parametrize(
    ("values", "positive", "asked"),
    [
        ([0, 1, 9, "Lost to follow-up", "NASK"], "1", "'9'"),
        ([1, 2, 3], "1", "'2', '3'"),
        ([1, 2, 99], "2", "'99'"),
        (["Yes", "No", "Maybe"], "Yes", "'Maybe'"),
        (["Dead", "Alive", "Died"], "Dead", "'Died'"),
        (["Relapse", "Relpase", "Remission"], "Relapse", "'Relpase'"),
        (["Relapse", "No relapse", "Hospice"], "Relapse", "'Hospice'"),
    ],
)
def test_a_value_that_is_not_plain_is_asked_about(values, positive, asked):
    with pytest.raises(ClinriskError, match=f"but holds {asked} .*no event or not known"):
        events_and_rows(values, positive=[positive])


@pytest.mark.parametrize(
    ("values", "hints", "expected"),
    [
        ([0, 1, 9, "Lost to follow-up", "NASK"], {"missing": {"y": ["9"]}}, (48, 96)),
        (["No", "Sí", "Si"], {"positive": ["Sí"]}, (160, 240)),
        (["No", "Sí", "Si"], {}, (160, 240)),
        ([1, 2, None], {"positive": ["1"]}, (80, 160)),
        ([0, 1, 2], {"positive": ["1"], "negative": ["2"]}, (80, 240)),
        (["BCC", "MEL", "NEV", "SEK"], {"positive": ["BCC", "MEL"]}, (120, 240)),
        (["None", "Mild", "Severe"], {"positive": ["Severe"]}, (80, 240)),
        (["Alive", "CV death", "Other death"], {"positive": ["CV death"]}, (80, 240)),
        (["-", "+"], {}, (120, 240)),
    ],
)
def test_plain_and_declared_values_are_used(values, hints, expected):
    assert events_and_rows(values, **hints) == expected


def test_an_unknown_outcome_is_counted_apart_from_a_blank():
    left_out = inspected(export({"y": [0, 1, "Withdrew", None]})).cohort.left_out
    assert left_out == {"the outcome is marked as not known": 60, "the outcome is blank": 60}


def test_missing_codes_do_not_make_an_event_a_score():
    assert inspected(export({"y": [0, 1, -95, -96, -98, -99]})).schema.outcome.kind == "binary"


def test_a_censoring_column_is_not_read_as_the_event():
    table = export({"CNSR": [1, 1, 0]})
    assert "censoring" in inspected(table, target="CNSR").obstacles[0]
    assert inspected(table, target="CNSR", positive=["0"]).cohort.outcome.sum() == 80
    assert cures(*inspected(table, target="CNSR", positive=["1"]).warnings)["positive"] == ["0"]
