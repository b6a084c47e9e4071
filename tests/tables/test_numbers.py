import io

import pytest

from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.tables.read import read_table


def column(*cells):
    text = "n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))
    return read_table(io.BytesIO(text.encode()), separator=";", notify=ignore)["x"].tolist()


def test_a_shared_exponent_is_not_a_unit():
    assert column(*(f"1.{n}E+02" for n in range(70, 82))) == list(range(170, 182))


def test_the_decimal_mark_applies_beside_a_unit_or_a_limit():
    assert column("1,5 kg", "1.250 g", "<0,5", "7") == ["1.5 kg", "1250 g", "<0.5", "7"]
    with pytest.raises(ClinriskError, match="'3,250 g' in column 'x' is ambiguous"):
        column("3,250 g", "980 g")


def test_the_labels_of_bands_are_left_as_written():
    assert column("<1,000", "1,000-2,000", ">2,000") == ["<1,000", "1,000-2,000", ">2,000"]


@pytest.mark.parametrize("codes", [["038.9", "38.9"], ["250.10", "250.1"], ["01882", "1882"]])
def test_codes_that_differ_by_a_zero_stay_text(codes):
    assert column(*codes) == codes
