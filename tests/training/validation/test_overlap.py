import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.assessment.predictor import Predictor
from clinrisk.base.errors import ignore
from clinrisk.base.progress import silent
from clinrisk.models.bundle import Bundle
from clinrisk.privacy.minimize.step import minimize
from clinrisk.report.card import description
from clinrisk.training.validation.external import Validation
from clinrisk.workspace import models, queue
from clinrisk.workspace.datasets import Upload
from tests.fixtures import stored_model
from tests.jobs.running import submit, work_here
from tests.planted import SCHEMA, SCORE_SCHEMA, answers_of, events_of, planted_table, scored_table
from tests.training.fitting import validation

TRAINING = planted_table(900, 0)


def opened(content):
    return Predictor.from_bundle(Bundle.from_bytes(content, "m"), "m")


def trained_here(table, **schema):
    return opened(queue.job_model(work_here(submit(table, **schema)).id))


def mixed(*tables):
    return pd.concat(tables).sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.mark.slow
def test_training_rows_are_left_out_for_a_model_and_those_derived_from_it():
    model, fresh = trained_here(TRAINING), planted_table(400, 1)
    recalibrated = validation(model, planted_table(500, 2)).recalibrated("others")
    short = minimize(model, TRAINING, 0.8, notify=ignore, report=silent)
    assert short.is_short_form
    for each in (model, opened(recalibrated.to_bundle().to_bytes()), short):
        found = validation(each, mixed(TRAINING[:300], fresh))
        assert "300 of the 700 rows" in found.warnings()[0]
        auroc = found.held_out.evaluation().metrics["auroc"].value
        assert auroc == pytest.approx(each.evaluate(fresh, notify=ignore)["auroc"])
        with pytest.raises(ClinriskError, match="All 895 rows"):
            validation(each, TRAINING[:4:-1])
    new = validation(model, mixed(TRAINING[:300], fresh)).recalibrated("others")
    assert new.card.development.evaluation.n == 400
    assert new.card.outcome_mean == pytest.approx(events_of(fresh).mean())


@pytest.mark.parametrize("questions", [[0, 2], [0, 1, 2]], ids=["24 forms", "1,680 forms"])
def test_chance_matches_on_a_short_form_are_not_overlap(questions):
    model = trained_here(TRAINING, questions=[SCHEMA.questions[n] for n in questions])
    found = validation(model, planted_table(700, 1))
    assert len(found.cohort.rows) == 700
    assert "can't be known" in " ".join(found.warnings())
    with pytest.raises(ClinriskError, match="All 900 rows"):
        validation(model, TRAINING[::-1])


def test_ids_count_only_when_the_answers_bear_them_out():
    training = TRAINING.assign(id=range(900))
    model = trained_here(training, patient_id="id")
    elsewhere = validation(model, planted_table(400, 1).assign(id=range(400)))
    assert len(elsewhere.cohort.rows) == 400
    assert "another numbering" in " ".join(elsewhere.warnings())
    corrected = training[:300].assign(age=lambda t: t["age"] + (t["id"] < 50))
    later = mixed(corrected, planted_table(400, 1).assign(id=range(900, 1_300)))
    assert len(validation(model, later).cohort.rows) == 400


def test_a_bare_file_knows_its_rows_in_any_order_and_admits_what_it_cannot_know():
    model = clinrisk.train(TRAINING, schema=SCHEMA, model="logistic", notify=ignore)
    with pytest.raises(ClinriskError, match="trained on"):
        validation(model, TRAINING[::-1])
    assert "trained on" in model.evaluate(TRAINING[::-1])["notes"][-1]
    assert "can't be known" in validation(model, planted_table(300, 1)).warnings()[0]
    short = minimize(model, TRAINING[::-1], 0.8, notify=ignore, report=silent)
    assert "If the full model was trained on these patients" in short.card.development.method


def test_an_older_file_still_knows_its_rows():
    model = opened(stored_model("logistic"))
    with pytest.raises(ClinriskError, match="trained on"):
        validation(model, TRAINING)
    assert "as many rows" in validation(model, TRAINING[::-1]).warnings()[0]


@pytest.mark.slow
def test_memorized_rows_give_a_bare_file_away():
    model = clinrisk.train(TRAINING, schema=SCHEMA, model="forest", members=2, notify=ignore)
    found = validation(model, TRAINING[:4:-1])
    assert "clearly better" in found.warnings()[0]
    with pytest.raises(ClinriskError, match="looks like the data"):
        found.recalibrated("adults")


def test_a_lucky_file_of_new_patients_is_not_taken_for_the_training_data():
    model = clinrisk.train(scored_table(300, 0), schema=SCORE_SCHEMA, model="ridge", notify=ignore)
    found = validation(model, scored_table(300, 1))
    assert (
        found.evaluation.metrics["mae"].high
        < model.card.development.evaluation.metrics["mae"].value
    )
    assert found.recalibrated("others").card.development.evaluation.n == 300


def test_a_recalibrated_card_keeps_each_figure_with_its_rows():
    older = planted_table(1_500, 1).query("age > 70")
    new = validation(opened(stored_model("attentive")), older).recalibrated("over-70s")
    new = opened(new.to_bundle().to_bytes())

    def samples(predictor):
        tables = [b for b in description.data(predictor) if "Detail" in getattr(b, "columns", ())]
        return [dict(table.to_numpy()) for table in tables]

    assert [(own["Rows"], own["Share with the event"]) for own in samples(new)] == [
        (str(len(table)), f"{events_of(table).mean():.3g}") for table in (TRAINING, older)
    ]
    flagged = new.expected_outcome(answers_of(older)) >= new.card.outcome_mean
    cells = np.bincount(2 * flagged + events_of(older).astype(int))
    assert sorted(new.cohort_summary.cell_rows) == sorted(cells)


@pytest.mark.slow
def test_a_private_model_has_no_checksum_and_is_still_matched_in_its_workspace(seeded_noise):
    models.add_version("planted", stored_model("logistic"), "ana", publish=False)
    table = planted_table(600, 5)
    request = {
        "name": "dp",
        "model": "planted",
        "version": 1,
        "request": {"step": "dp", "epsilon": 8, "public_schema": True},
    }
    upload = Upload("d.csv", table.to_csv(index=False).encode())
    model = opened(
        queue.job_model(work_here(queue.add_job("privacy", "", request, upload, "ana")).id)
    )
    assert not model.card.data_checksum
    assert len(validation(model, mixed(table[:100], planted_table(200, 6))).cohort.rows) == 200


def test_rows_count_as_unseen_only_where_a_record_of_the_training_rows_shows_it():
    job = work_here(submit(TRAINING))
    model, fresh = opened(queue.job_model(job.id)), planted_table(400, 1)

    def is_unseen(checked):
        return checked.measurement().sample.is_unseen

    assert is_unseen(validation(model, fresh))
    assert is_unseen(validation(model, mixed(TRAINING[:100], fresh)))
    assert not is_unseen(validation(model, mixed(TRAINING[:100], fresh), every_row=True))
    assert not is_unseen(Validation.of(model, fresh, None))
    recalibrated = validation(model, fresh).recalibrated("others")
    assert recalibrated.card.development.sample.is_unseen
    assert not is_unseen(validation(recalibrated, fresh[:300]))
