"""Invented patients with Python's results, against which a calculator checks itself."""

from typing import Any

import numpy as np

from clinrisk.assessment.outputs import result_records
from clinrisk.assessment.predictor import Predictor
from clinrisk.base.arrays import Array
from clinrisk.data.answers import typed_answers
from clinrisk.data.eligibility import allowed
from clinrisk.data.json_answers import read_json_answers, write_json_answers
from clinrisk.explain.likely import possible_answers

FEWEST_FULL_FORMS, MOST_FULL_FORMS = 8, 24
# These reach the calibration at each share answered, down to the empty form.
BLANK_SHARES = (0.1, 0.25, 0.4, 0.55, 0.7, 0.8, 0.9, 0.95, 1.0)
BASELINE_RISK = 0.02


def _forms(predictor: Predictor) -> Array:
    """Full forms that take turns through each item's eligible answers, and part-blank copies."""
    layout, rng = predictor.layout, np.random.default_rng(0)
    possible = possible_answers(predictor.encoder)
    most_levels = max(len(item.categories) for item in layout.items)
    full = layout.blank(int(np.clip(most_levels, FEWEST_FULL_FORMS, MOST_FULL_FORMS)))
    for item in layout.asked:
        values = possible[item.index]
        if len(eligible := values[allowed(layout, item, values)]):
            full[:, item.index] = rng.permutation(np.resize(rng.permutation(eligible), len(full)))
    partial = full[np.arange(len(BLANK_SHARES)) % len(full)]
    partial[rng.random(partial.shape) < np.array(BLANK_SHARES)[:, None]] = np.nan
    return typed_answers(layout, np.vstack([full, partial])).values


def check_data(predictor: Predictor) -> list[dict[str, Any]]:
    layout, outcome, checks = predictor.layout, predictor.schema.outcome, []
    other_options = {}
    if predictor.is_forecast and outcome.follow_up_needed:
        other_options = {"horizon": outcome.follow_up_needed / 2}
    elif outcome.case_control:
        other_options = {"baseline_risk": BASELINE_RISK}
    for number, row in enumerate(_forms(predictor)):
        answers, options = write_json_answers(layout, row), other_options if number % 2 else {}
        model, read = predictor.at(options.get("horizon")), read_json_answers(layout, [answers])
        (record,) = result_records(model, read, options.get("baseline_risk"))
        numbers = {name: value for name, value in record.items() if not isinstance(value, str)}
        checks.append({"answers": answers, "options": options, "expected": numbers})
    return checks
