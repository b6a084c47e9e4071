import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import clinrisk
from clinrisk import ClinriskError
from clinrisk.explain.shift import answer_shifts
from clinrisk.training.fit import fit
from clinrisk.training.trainer import Trainer
from tests.planted import SCHEMA, answers_of, events_of, planted_table, true_risk
from tests.training.fitting import validation


def test_subgroups_match_their_rows_and_small_ones_are_pooled():
    table = planted_table(2_000, seed=0)
    table["ward"] = ["rare"] * 5 + ["small"] * 295 + ["large"] * 1_700
    table.loc[:2, "age"] = None
    run = fit(Trainer(), table, SCHEMA.changed(subgroups=["ward", "age"]), {"model": "logistic"})
    card = run.predictor.card
    wards = card.development.subgroups["ward"]
    assert {name: own.n for name, own in wards.items()} == {
        "large": 1_700,
        "Pooled: small; other values": 300,
    }
    expected = roc_auc_score(events_of(table)[300:], run.held_out[300:])
    assert wards["large"].metrics["auroc"].value == pytest.approx(expected)
    assert sum(own.n for own in card.development.subgroups["age"].values()) == 2_000
    assert (card.blanks["age"], card.blanks["smoker"]) == (None, 0)


@pytest.mark.parametrize("kind", ["logistic", "forest", "knn"])
@pytest.mark.slow
def test_a_shuffled_outcome_is_reported_at_chance(kind):
    table = planted_table(1_000, seed=0)
    table["ill"] = np.random.default_rng(1).permutation(table["ill"])
    model = clinrisk.train(table, schema=SCHEMA, model=kind, members=2, notify=print)
    assert model.card.development.evaluation.metrics["auroc"].value == pytest.approx(0.5, abs=0.06)


def elsewhere(rows, seed):
    """Older patients, with a higher and flatter risk."""
    table = planted_table(rows, seed).query("age > 45").reset_index(drop=True)
    risk = expit(0.5 + 0.6 * logit(true_risk(table)))
    return table.assign(
        ill=np.where(np.random.default_rng(99).random(len(table)) < risk, "Yes", "No")
    )


def test_recalibration_mends_a_shifted_population(trained):
    model, fresh = trained("logistic"), elsewhere(30_000, 2)
    assert model.evaluate(fresh)["calibration_slope"] < 0.7
    new = validation(model, elsewhere(6_000, 1)).recalibrated("older adults")
    report = new.evaluate(fresh)
    assert report["calibration_slope"] == pytest.approx(1, abs=0.12)
    assert report["mean_risk"] == pytest.approx(report["observed_rate"], abs=0.02)
    assert new.ensemble.predict(new.layout.blank())[0] == pytest.approx(new.card.outcome_mean)
    assert new.schema.outcome.population == "older adults"
    assert (
        new.card.development.others["the model before recalibration"].differences["log_loss"].high
        < 0
    )
    shifts = answer_shifts(
        model.layout, model.ensemble.encoder, answers_of(fresh), np.ones(len(fresh))
    )
    assert shifts["Answer"].iloc[0] == "age: mean"
    assert shifts["Shift"].iloc[0] > 0.5 > 0.1 > shifts["Shift"].iloc[1:].abs().max()


def test_recalibration_refuses_the_training_data_and_a_tiny_file(trained):
    for table, message in (
        (planted_table(24_000, 0), "trained on"),
        (planted_table(60, 1), "at least 25"),
    ):
        with pytest.raises(ClinriskError, match=message):
            validation(trained("logistic"), table).recalibrated("adults")
