import pytest

from clinrisk.spec.units import convert, unit_in_name
from clinrisk.tables.quantities import commonest_unit, is_number, parse_quantity


# The expected values are from printed conversion tables, to their precision.
@pytest.mark.parametrize(
    ("value", "source", "target", "subject", "expected"),
    [
        (132, "lbs", "kg", "", 59.87),
        (11, "stone", "kg", "", 69.85),
        (70, "inches", "cm", "", 177.8),
        (98.6, "°F", "°C", "", 37),
        (-40, "C", "F", "", -40),
        (18, "months", "years", "", 1.5),
        (13.5, "g/dl", "g/L", "", 135),
        (16, "kPa", "mm Hg", "", 120),
        (7500, "/µL", "×10⁹/L", "", 7.5),
        (90, "mL/min", "mL/min/1.73 m2", "", 90),
        (7, "mmol/L", "mg/dL", "avg_glucose_level", 126.1),
        (200, "mg/dL", "mmol/l", "TotalCholesterol", 5.17),
        (150, "mg/dL", "mmol/L", "Triglycerides", 1.694),
        (106, "umol/L", "mg/dL", "serum creatinine", 1.199),
        (53, "mmol/mol", "%", "hba1c", 7.0),
        (3, "tablet", "tablets", "", 3),
    ],
)
def test_units_convert(value, source, target, subject, expected):
    assert convert(value, source, target, subject) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("source", "target", "subject"),
    [
        ("kg", "cm", ""),
        ("kg", "", ""),
        ("mmol/L", "mg/dL", "urea"),
        ("mmol/L", "mg/dL", "triglyceride glucose index"),
        ("mmol/mol", "%", "oxygen"),
        ("m", "months", ""),
    ],
)
def test_units_that_may_not_measure_the_same_do_not_convert(source, target, subject):
    assert convert(1, source, target, subject) is None


def test_a_name_gives_a_unit_only_where_it_leaves_no_doubt():
    clear = ["weight_kg", "WeightInKilograms", "Age in years", "temp_f", "Glucose [mmol/L]"]
    assert list(map(unit_in_name, clear)) == ["kg", "kg", "years", "°F", "mmol/L"]
    unclear = ["dose_mg_kg", "walking_per_week", "cigs_day", "Sleep in 24 hours", "weight"]
    assert not any(map(unit_in_name, unclear))


@pytest.mark.parametrize("cell", ["120/80", "25-29", "10²", "1,234 g", "1e999", "<", "E11.9"])
def test_what_is_not_one_plain_quantity_is_not_a_number(cell):
    assert parse_quantity(cell) is None


def test_an_unlisted_unit_needs_many_numbers_behind_it():
    assert commonest_unit({f"{n} packs": 1 for n in range(12)}) == "packs"
    assert commonest_unit({"1a": 50, "2a": 50, "1c": 70}) == ""
    assert (is_number("3 packs", "packs"), is_number("3 packs")) == (True, False)
