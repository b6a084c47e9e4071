import pytest

from clinrisk.spec import units
from clinrisk.spec.units import convert, find_unit, unit_in_name
from clinrisk.tables.quantities import is_number, parse_quantity


@pytest.mark.parametrize(
    ("code", "symbol"),
    [
        ("mm[Hg]", "mmHg"),
        ("[lb_av]", "lb"),
        ("[in_us]", "in"),
        ("Cel", "°C"),
        ("[degF]", "°F"),
        ("a", "years"),
        ("10*9/L", "10^9/L"),
        ("10*3{cells}/uL", "10^9/L"),
        ("[IU]/L", "U/L"),
        ("m[iU]/L", "mU/L"),
        ("mL/min/{1.73_m2}", "mL/min/1.73m²"),
        ("{beats}/min", "/min"),
        ("{H.B.}/min", "/min"),
        ("1/min", "/min"),
        ("mg/g{creat}", "mg/g"),
        ("%{HbA1c}", "%"),
    ],
)
def test_a_ucum_code_is_a_unit_in_a_cell(code, symbol):
    assert find_unit(code).symbol == symbol
    assert parse_quantity(f"12.5 {code}") == (12.5, code, "")


def test_each_unit_is_found_by_its_own_code():
    for unit in set(units._UNITS.values()):
        assert unit.ucum.isascii()
        assert find_unit(unit.ucum) == unit


@pytest.mark.parametrize("code", ["A", "[lb_tr]", "[in_i'Hg]", "mg/{24.h}", "{score}"])
def test_a_code_that_only_looks_like_a_listed_unit_is_not_one(code):
    assert find_unit(code) is None


def test_a_remark_alone_is_no_unit_and_fits_no_other_unit():
    assert convert(3, "{score}", "") == convert(3, "{drinks}/wk", "drinks/wk") == 3
    assert convert(3, "{packs}", "cigarettes") is None


def test_the_letter_a_is_a_year_only_after_a_number_and_a_space():
    assert parse_quantity("2a") is None
    assert not is_number("2a", "years")
    assert unit_in_name("Lipoprotein (a)") == unit_in_name("lp_a") == ""
    assert unit_in_name("vitamin_a_mg") == "mg"
