"""Every sentence and file about a result names the rows that it was measured on."""

import io
import re
import zipfile

import pytest

import clinrisk
from clinrisk.evaluation.metrics import verdict
from clinrisk.evaluation.own_data import CALIBRATED_HERE
from clinrisk.models.bundle import Bundle
from clinrisk.report.card.page import card_document
from clinrisk.report.card.results import performance
from clinrisk.report.published import score_lines
from clinrisk.workspace import catalog
from clinrisk.workspace.publishing import verdicts
from tests.fixtures import FIXTURES
from tests.planted import planted_table
from tests.training.fitting import validation

VALIDATED = FIXTURES / "model-v2-validated.clinrisk"
CAVEAT = "Both were measured on the planted table."
LOCAL = planted_table(900, 5).assign(old=lambda table: table["age"] / 200, site="east")


def lines(model):
    return " ".join(score_lines(model.card, model.schema))


def test_a_local_file_does_not_get_the_training_datas_caveat():
    model = clinrisk.load(VALIDATED)
    local = validation(model, LOCAL)
    recalibrated = local.recalibrated("our clinic")
    assert CAVEAT in lines(model)
    assert CAVEAT in map(str, performance(model.card.development, model.schema)[1].blocks)
    for measurement in (local.measurement(["old"]), *recalibrated.card.measurements):
        assert measurement.scores["old"].comparison.ours.n == 900
        assert CAVEAT not in measurement.model_dump_json()
    assert CAVEAT not in str(model.evaluate(LOCAL, compare="old", notify=print))
    assert lines(recalibrated).startswith("In 900 people (our clinic), who may include some")
    assert CAVEAT not in lines(recalibrated)


def test_people_are_called_unseen_only_where_that_is_known():
    assert "people it had not seen" in lines(clinrisk.load("diabetes-screen"))
    short = lines(clinrisk.load(FIXTURES / "model-v2-short.clinrisk"))
    assert "ranked them" in short and "had not seen" not in short and CAVEAT not in short


def test_the_verdict_beside_publish_is_the_cards_own():
    short = catalog.find("heart-short")
    on_card = verdict(short.card.development.others["the full form"], "the full form")
    said = " ".join(each.text for each in verdicts(short, catalog.Entry("heart", 0)))
    assert "worse than the full form in AUROC" in on_card
    assert on_card in said and "Not clearly" not in said


def test_each_table_in_the_zip_is_named_after_its_rows(monkeypatch):
    monkeypatch.setattr("clinrisk.report.document.image", lambda figure, suffix: b"")
    content = card_document(clinrisk.load(VALIDATED), "it").zip()
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert not [name for name in archive.namelist() if re.search(r"_\d\.", name)]
    for rows, count in (
        ("held-out-rows-of-the-training-file", 1200),
        ("a-second-planted-table", 700),
    ):
        table = archive.read(f"tables/{rows}_subgroups_site.csv").decode().splitlines()[1:]
        assert sum(int(line.split(",")[1]) for line in table) == count


def test_a_corrected_population_reaches_the_measurement():
    bundle = Bundle.read(FIXTURES / "model-v2-recalibrated.clinrisk")
    outcome = bundle.schema.outcome.changed(population="our clinic")
    reworded = bundle.reworded(bundle.schema.changed(outcome=outcome))
    assert reworded.card.development.sample.population == "our clinic"
    assert reworded.fingerprint != bundle.fingerprint


def test_a_score_of_another_outcome_says_so_on_any_file():
    model = clinrisk.load(VALIDATED)
    published = {"old": {"title": "the age rule", "caveat": CAVEAT, "ranking_only": True}}
    model = model.with_schema(model.schema.changed(published_scores=published))
    assert "predicts another outcome" in lines(validation(model, LOCAL).recalibrated("ours"))
    notes = model.evaluate(LOCAL, compare="old", notify=print)["compared"]["old"]["notes"]
    assert "predicts another outcome" in notes[-1]


def test_the_recalibration_file_is_recognized_by_evaluate():
    model = clinrisk.load(FIXTURES / "model-v2-recalibrated.clinrisk")
    for seed, is_said in ((1, True), (2, False)):
        notes = model.evaluate(planted_table(600, seed)[::-1], notify=print)["notes"]
        assert (CALIBRATED_HERE in notes) == is_said


def test_an_anonymized_model_is_not_recalibrated_to_its_own_patients():
    model = clinrisk.load(FIXTURES / "model-v2-anonymized.clinrisk")
    # This fixture's table needed no change, so its checksum would give the file away too.
    model = model.with_card(data_checksum="of another table")
    with pytest.raises(clinrisk.ClinriskError, match="looks like the data"):
        validation(model, planted_table(1200, 0)[::-1]).recalibrated("others")


def test_table_1_at_an_earlier_horizon_drops_the_counts_of_the_later_one():
    model = clinrisk.load("heart-10y")
    whole, earlier = (each.card.table_one.lines for each in (model, model.at(60)))
    assert {line[1] for line in whole} - {line[1] for line in earlier} == {
        "Censored",
        "Competing event",
    }
