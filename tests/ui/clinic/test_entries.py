import pytest

from clinrisk.report.entry_units import Unit, UnitChoice
from clinrisk.spec.schema import Number
from clinrisk.ui.clinic.entries import read_baseline, read_entry

KG, FEET = Unit("kg"), Unit("in", 0.0254, with_feet=True)


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,5", 0.5), ("0.5", 0.5), (",5", 0.5), ("0,125", 0.125), (" -3,25 ", -3.25), ("70 kg", 70)],
)
def test_either_decimal_mark_is_read(text, number):
    assert read_entry(KG, (text,)).value == number


@pytest.mark.parametrize(
    "text", ["1,234", "1.234,5", "1 000", "1,2,3", "<5", "5+", "70 cm", "120/80", "nan", "1e999"]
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


def test_a_number_in_another_unit_is_converted_and_shown_as_typed():
    entry = read_entry(KG, ("154 [lb_av]",))
    assert entry.value == pytest.approx(69.853, abs=1e-3)
    assert entry.conversion_note(KG) == "154 lb, which is 69.9 kg"
    pounds = Unit("lb", 0.45359237)
    assert entry.under(pounds).value == entry.value
    assert not entry.conversion_note(pounds)
    assert read_entry(FEET, ("", "177,8 cm")).value == pytest.approx(1.778)
    assert read_entry(FEET, ("5", "10 cm")).problem


def test_a_lab_value_converts_by_its_concept():
    unit = UnitChoice().of(Number(name="lbx", unit="mg/dL", concept="glucose"))
    assert read_entry(unit, ("5 mmol/l",)).value == pytest.approx(90.08)


def test_a_point_before_three_digits_is_refused_only_if_both_readings_are_plausible():
    wide, narrow = (UnitChoice().of(Number(name="q", min=0, max=top)) for top in (5000, 30))
    assert "Type 1200 or 1.20." in read_entry(wide, ("1.200",)).problem
    assert "Type 1234 or 1.2340." in read_entry(wide, ("1,234",)).problem
    assert read_entry(wide, ("1.2340",)).value == read_entry(narrow, ("1.234",)).value == 1.234
