"""Every sentence and file about a result names the rows that it was measured on."""

import io
import re
import zipfile

import clinrisk
from clinrisk.evaluation.metrics import verdict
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
