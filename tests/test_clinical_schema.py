"""Eligibility, the action threshold, lab units and expected directions, on a planted table."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

import clinrisk
from clinrisk import ClinriskError, Schema
from clinrisk.base.errors import ignore
from clinrisk.data.hide import hide_some_rows
from clinrisk.data.layout import Layout
from clinrisk.explain.directions import expected_directions
from clinrisk.privacy.minimize.step import minimize
from clinrisk.report.card.effects import direction_blocks
from clinrisk.report.card.summary import at_threshold
from clinrisk.report.entry_units import entry_unit, lab_units
from clinrisk.spec.schema import Number
from clinrisk.spec.units import convert
from tests.generated_patients import patient_result

ACTION = {"threshold": 0.3, "above": "Test.", "below": "Don't test.", "reason": "Planted."}
RULES = [
    {"question": "age", "min": 30, "max": 80, "reason": "For ages 30 to 80."},
    {"question": "history", "excludes": ["known"], "reason": "Not if it is known."},
]
SCHEMA = Schema(
    outcome={"column": "ill", "positive": ["1"], "action": ACTION},
    eligibility=RULES,
    questions=[
        {"name": "age", "kind": "number", "min": 0, "max": 120, "expected": "raises"},
        {
            "name": "history",
            "kind": "checkboxes",
            "section": "b",
            "options": [{"name": "known"}, {"name": "weak"}],
        },
        {
            "name": "strong",
            "kind": "choice",
            "section": "b",
            "levels": ["0", "1"],
            "expected": "raises",
        },
        {"name": "odd", "kind": "number", "section": "c", "expected": "raises"},
    ],
)
_rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": _rng.integers(20, 90, 4_000), "odd": _rng.normal(size=4_000).round(2)})
TABLE[["known", "weak", "strong"]] = (_rng.random((4_000, 3)) < [0.1, 0.5, 0.4]) * 1
_linear = (
    0.02 * (TABLE["age"] - 55)
    + 2.5 * TABLE["strong"]
    + 0.2 * TABLE["weak"]
    - 0.3 * TABLE["odd"]
    - 2
)
TABLE["ill"] = (_rng.random(4_000) < expit(_linear)) * 1
IN_RANGE = TABLE["age"].between(30, 80)
ELIGIBLE = IN_RANGE & (TABLE["known"] == 0)


@cache
def trained(model="logistic", **settings):
    return clinrisk.train(TABLE, schema=SCHEMA, model=model, notify=ignore, **settings)


def test_training_counts_those_it_is_not_for_and_scoring_gives_them_no_number():
    model = trained()
    assert list(model.card.rows_left_out.values()) == [
        (~IN_RANGE).sum(),
        (IN_RANGE & ~ELIGIBLE).sum(),
    ]
    found = model.predict(TABLE, notify=ignore)
    assert found["risk"].notna().equals(ELIGIBLE) and (found["action"] != "").equals(ELIGIBLE)
    assert found["flags"][~IN_RANGE].str.endswith("For ages 30 to 80.").all()
    assert (found["action"] == "Test.").equals(found["risk"] >= 0.3)
    assert model.evaluate(TABLE, notify=ignore)["n"] == ELIGIBLE.sum()
    with pytest.raises(ClinriskError, match="not for the patient in row"):
        model.explain(TABLE, int(ELIGIBLE.argmin()) + 1, notify=ignore)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"question": "gone", "min": 1}, "needs that question"),
        ({"question": "age", "min": 0}, "must lie inside its min and max"),
        ({"question": "strong", "excludes": ["2"]}, "must exclude some of '0', '1'"),
        ({"question": "age"}, "either a min or max"),
    ],
)
def test_a_rule_that_could_never_apply_is_refused(rule, message):
    with pytest.raises(ClinriskError, match=message):
        SCHEMA.changed(eligibility=[rule | {"reason": "Why."}])


@pytest.mark.slow
def test_a_short_form_still_tells_who_it_is_for():
    short = minimize(trained(), TABLE, 0.9, notify=ignore, report=ignore)
    assert len(short.layout.asked) < 5
    assert short.predict(TABLE, notify=ignore)["risk"].notna().equals(ELIGIBLE)


def test_the_card_opens_at_exactly_the_action_threshold():
    model = trained()
    assert 0.3 in [band.start for band in model.card.development.bands]
    assert at_threshold(model.card.development, model)[0].blocks[0].columns[0] == "At 30%"


def test_ask_next_goes_for_the_answer_that_decides_and_then_stops():
    model = trained()
    row = model.layout.blank()[0]
    advice = patient_result(model, row.copy()).ask_next()
    *eligibility, (item, chance) = advice.suggestions
    assert [(each.column, amount) for each, amount in eligibility] == [
        ("age", None),
        ("known", None),
    ]
    assert item.column == "strong" and not advice.can_stop
    assert chance == pytest.approx(0.6 if model.card.outcome_mean >= 0.3 else 0.4, abs=0.05)
    row[item.index] = 1
    assert not patient_result(model, row).ask_next().can_stop
    row[:2] = 50, 0
    assert patient_result(model, row).ask_next().can_stop


def test_the_card_reports_the_one_direction_that_the_model_goes_against():
    finding = direction_blocks(trained())[1].text
    assert "odd (100" in finding and "age" not in finding and "strong" not in finding


@pytest.mark.slow
def test_the_penalty_holds_a_network_to_the_expected_direction():
    def reversal(model):
        return expected_directions(model.likely_forms, model.expected_outcome)[-1].reversals.mean()

    plain = {"members": 1, "epochs": 20, "early_stopping": False}
    assert reversal(trained("mlp", direction_penalty=10, **plain)) < 0.1 * reversal(
        trained("mlp", **plain)
    )


def test_sections_can_be_hidden_whole():
    layout, generator = Layout(SCHEMA), torch.Generator().manual_seed(0)
    hidden = hide_some_rows(
        layout, torch.zeros(4_000, 5), 1.0, 1.0, generator, sections=1.0
    ).isnan()
    assert (hidden[:, 1] == hidden[:, 3]).all() and (
        hidden[:, 0] != hidden[:, 4]
    ).float().mean() > 0.3


@pytest.mark.parametrize(
    ("name", "unit", "other", "typed", "expected"),
    [
        ("HDL cholesterol", "mg/dL", "mmol/L", 1.0, 38.67),
        ("Glucose", "mmol/L", "mg/dL", 126, 7.0),
        ("Creatinine", "mg/dL", "µmol/L", 88.4, 1.0),
        ("HbA1c", "%", "mmol/mol", 48, 6.54),
        ("Urine albumin to creatinine ratio", "mg/g", "mg/mmol", 3, 26.5),
    ],
)
def test_a_lab_value_takes_its_other_customary_unit(name, unit, other, typed, expected):
    _, second = lab_units(Number(name=name, unit=unit))
    assert second.name == other and second.to_schema(typed) == pytest.approx(expected, rel=0.002)
    assert convert(typed, other, unit, name) == pytest.approx(expected, rel=0.002)


def test_other_numbers_have_no_lab_unit_and_a_waist_takes_inches():
    assert not lab_units(Number(name="Ejection fraction", unit="%"))
    assert entry_unit(Number(name="waist_cm", unit="cm"), us=True).to_schema(40) == pytest.approx(
        101.6
    )
