import pandas as pd
import pytest

import clinrisk
from clinrisk.data.groups import subgroup_masks
from clinrisk.report.card.summary import at_threshold, threshold_label
from tests.planted import SCHEMA


def test_a_case_control_threshold_is_on_the_odds_that_the_model_gives():
    model = clinrisk.load("melanoma")
    form = model.layout.blank()
    form[0, 0] = 3
    label = threshold_label(model, model.expected_outcome(form).item())
    assert float(label.split("×")[0]) == pytest.approx(model.result(form).headline.item(), rel=1e-3)
    leading, matrix, note, folded = at_threshold(model.card.development, model)[0].blocks
    assert "%" not in note + matrix.columns[0]
    assert leading.iloc[:, 0].tolist() == ["Sensitivity", "Specificity"]
    assert not folded.blocks[0]["Measure"].str.contains("Precision|F1").any()


def test_a_subgroup_that_is_not_asked_shows_its_labels():
    schema = SCHEMA.changed(subgroup_labels={"sex": {"1": "Male", "2": "Female"}})
    groups = subgroup_masks(schema, pd.DataFrame({"Sex": [1, 2, 2]}), "Sex")
    assert {name: mask.sum() for name, mask in groups.items()} == {"Male": 1, "Female": 2}
    assert set(clinrisk.load("melanoma").card.development.subgroups["sex"]) == {"Male", "Female"}
