import numpy as np
import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.data.hide import hidden_copy
from clinrisk.evaluation.metrics import evaluate
from tests.planted import (
    KINDS,
    LAYOUT,
    SCHEMA,
    SCORE_SCHEMA,
    answers_of,
    event_rows,
    events_of,
    planted_table,
    scored_table,
    true_risk,
    true_score,
)
from tests.training.fitting import ensemble_of, measure_on_one_split

pytestmark = pytest.mark.slow

FRESH = planted_table(30_000, seed=9)


def quick(table, **settings):
    settings = {"members": 1, "epochs": 3} | settings
    return clinrisk.train(table, schema=SCHEMA, device="cpu", notify=print, **settings)


@pytest.mark.parametrize("kind", KINDS)
def test_the_planted_risk_is_recovered(kind, trained):
    assert np.abs(trained(kind).predict(FRESH)["risk"] - true_risk(FRESH)).mean() < 0.025


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("blank", [0.5, 0.8])
def test_part_blank_forms_stay_calibrated(kind, blank, trained):
    risk = trained(kind).ensemble.predict(hidden_copy(LAYOUT, answers_of(FRESH), 0, blank))
    slope = evaluate(event_rows(events_of(FRESH)), risk).metrics["calibration_slope"].value
    assert 0.85 < slope < 1.15
    assert risk.mean() == pytest.approx(events_of(FRESH).mean(), abs=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 0.9},
        {"loss": "weighted"},
        {"loss": "cross-entropy"},
        {"positive_share": 0.5},
        {"distillation": 0.9},
    ],
    ids=str,
)
def test_no_loss_or_sampler_distorts_the_risk(settings):
    ensemble = ensemble_of(planted_table(24_000, seed=0), SCHEMA, members=1, epochs=3, **settings)
    risk = ensemble.predict(answers_of(FRESH[:5_000]))
    assert np.abs(risk - true_risk(FRESH[:5_000])).mean() < 0.03


def test_a_seed_reproduces_a_run(monkeypatch):
    measure_on_one_split(monkeypatch)
    table = planted_table(900, seed=0)
    first, again, other = (
        quick(table, seed=seed, epochs=2).to_bundle().weights for seed in (1, 1, 2)
    )
    assert first == again != other


def test_the_paper_preset_is_the_thesis_model(monkeypatch):
    measure_on_one_split(monkeypatch)
    model = quick(planted_table(400, seed=0), preset="paper", epochs=1)
    used = model.settings
    assert (used.width, used.layers, used.heads, used.feed_forward_ratio) == (128, 1, 2, 4)
    assert (used.optimizer, used.learning_rate, used.loss, used.gamma) == ("adam", 2e-4, "focal", 2)
    assert (used.positive_share, used.hidden_share) == (0.1, 0)
    assert model.predict(FRESH[:3000])["risk"].mean() == pytest.approx(0.2, abs=0.06)


def test_training_on_noise_stops_early_and_reports_chance():
    table = planted_table(600, seed=0)
    table["ill"] = np.random.default_rng(0).permutation(table["ill"])
    long_run, reports = [], []
    ensemble_of(table, SCHEMA, long_run.append, members=1, epochs=100)
    assert 0 < max(report.epoch for report in long_run) < 90
    model = quick(table, progress=reports.append)
    done = [report.done for report in reports]
    assert done == sorted(done)
    assert done[-1] == 1
    auroc = model.card.development.evaluation.metrics["auroc"]
    assert auroc.low < 0.5 < auroc.high + 0.03


def test_a_numeric_outcome_is_predicted_in_its_own_units():
    for kind in ("attentive", "nonnegative"):
        ensemble = ensemble_of(scored_table(1_500, 0), SCORE_SCHEMA, model=kind, members=1)
        scores = ensemble.predict(answers_of(FRESH[:500]))
        assert np.abs(scores - true_score(FRESH[:500])).mean() < 6


def test_a_blank_outcome_is_left_out_and_counted(monkeypatch):
    measure_on_one_split(monkeypatch)
    table = planted_table(900, seed=0)
    table.loc[:6, "ill"] = None
    card = quick(table, epochs=1).card
    assert (card.rows, card.rows_left_out) == (893, {"the outcome is blank": None})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"widht": 8}, "widht: no such setting"),
        ({"width": 9}, "multiple of heads"),
        ({"model": "logistic"}, "'epochs' would have no effect"),
        ({"loss": "weighted", "gamma": 1}, "'gamma' would have no effect"),
    ],
)
def test_a_useless_setting_is_refused(settings, message):
    with pytest.raises(ClinriskError, match=message):
        quick(planted_table(900, seed=0), **settings)
