"""A point before three digits, which may be a decimal mark or a thousands separator."""

import io

import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.tables.read import read_table


@pytest.fixture(scope="module")
def heart():
    return clinrisk.load("heart-10y")


@pytest.fixture
def risks(heart, tmp_path):
    def of(data):
        if isinstance(data, str):
            (path := tmp_path / "patients.csv").write_text(data)
            data = path
        return heart.predict(data, notify=ignore)["risk"].tolist()

    return of


def column(*cells, **options):
    text = "\n".join(["id;x", *(f"{row};{cell}" for row, cell in enumerate(cells))])
    return read_table(io.BytesIO(text.encode()), **options)["x"].tolist()


@pytest.mark.parametrize("cell", ["2.500", "2.500 mg/g", ">2.500"])
def test_a_cell_with_two_plausible_readings_gets_the_file_refused(risks, cell):
    with pytest.raises(ClinriskError, match=r"'uacr' is ambiguous.*decimal"):
        risks(f"age;uacr\n58;700\n58;{cell}\n")


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("age,hba1c\n58,6.125\n", {"hba1c": 6.125}),
        ("age,Height (m)\n58,1.725\n", {"height_cm": 172.5}),
        ("age,uacr,hba1c\n58,2.500,6.1\n", {"uacr": 2.5, "hba1c": 6.1}),
        ("age;uacr;hba1c\n58;2.500;6,1\n", {"uacr": 2500, "hba1c": 6.1}),
        ("age,uacr\n58,0.125\n", {"uacr": 0.125}),
    ],
)
def test_the_range_or_another_cell_settles_the_mark(risks, text, row):
    assert risks(text) == pytest.approx(risks(pd.DataFrame([{"age": 58} | row])))


def test_a_workbooks_true_number_is_never_ambiguous(risks, tmp_path):
    table = pd.DataFrame({"age": [58], "uacr": [2.125]})
    table.to_excel(path := tmp_path / "patients.xlsx", index=False)
    assert risks(path) == risks(table)


def test_without_a_model_only_a_fixed_format_settles_the_mark():
    acidity = [f"7.{n}" for n in range(350, 360)]
    assert column(*acidity) == list(map(float, acidity))
    for cells in ([*acidity, "800"], ["2.500"]):
        with pytest.raises(ClinriskError, match="ambiguous"):
            column(*cells)
    assert column("2.500", "800", decimal="comma") == [2500, 800]
    assert column("2.500", "800", decimal="point") == [2.5, 800]


def test_ucum_cells_give_the_same_risk_as_everyday_units(risks):
    header = "age;systolic;egfr;weight_kg;height_cm;uacr\n"
    coded = "59 a;161 mm[Hg];52 mL/min/{1.73_m2};180,5 [lb_av];66 [in_i];90 mg/g{creat}\n"
    plain = "59;161;52;180,5 lb;66 in;90\n"
    assert risks(header + coded) == risks(header + plain)
