import pytest

from clinrisk.report.entry_units import Unit
from clinrisk.ui.clinic.entries import read_baseline, read_entry

KG, FEET = Unit("kg"), Unit("in", 0.0254, with_feet=True)


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,5", 0.5), ("0.5", 0.5), (",5", 0.5), ("0,125", 0.125), (" -3,25 ", -3.25), ("70 kg", 70)],
)
def test_either_decimal_mark_is_read(text, number):
    assert read_entry(KG, (text,)).value == number


@pytest.mark.parametrize(
    "text", ["1,234", "1.234,5", "1 000", "1,2,3", "<5", "5+", "70 lb", "120/80", "nan", "1e999"]
)
def test_anything_doubtful_is_refused(text):
    entry = read_entry(KG, (text,))
    assert entry.value is None and entry.problem


@pytest.mark.parametrize("texts", [("5", "10"), ("", "70"), ("0", "70"), ("5", "10,0")])
def test_feet_and_inches_add_up(texts):
    assert read_entry(FEET, texts).value == pytest.approx(1.778)


@pytest.mark.parametrize(
    "texts", [("5", "-10"), ("-1", "80"), ("5", "12"), ("5.10", ""), ("x", "")]
)
def test_feet_and_inches_that_are_no_height_are_refused(texts):
    entry = read_entry(FEET, texts)
    assert entry.value is None and entry.problem


def test_a_baseline_lies_between_0_and_100():
    assert read_baseline("0,5 %").value == pytest.approx(0.005)
    assert all(read_baseline(text).problem for text in ("0", "100", "-1"))
