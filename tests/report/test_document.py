import io
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats
from scipy.special import expit, logit

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.data.cohort import Rows
from clinrisk.evaluation.bands import make_bands
from clinrisk.evaluation.metrics import comparisons, verdict
from clinrisk.evaluation.smooth import smooth_calibration
from clinrisk.evaluation.thresholds import diagnostic_accuracy
from clinrisk.outcomes.binary import Binary
from clinrisk.outcomes.sample_size import rows_for_score
from clinrisk.report.document import image
from clinrisk.report.figures.attention import attention_heatmap
from clinrisk.report.figures.reasons import ranked_bars
from tests.planted import SCHEMA, planted_table
from tests.training.fitting import validation

LABEL = "=$a_1$ <b> & %{x}"


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("}text")]


def test_the_zip_has_every_figure_and_table_at_the_chosen_threshold(run, tmp_path):
    questions = [
        SCHEMA.questions[0],
        SCHEMA.questions[1].changed(label=LABEL, short=""),
        *SCHEMA.questions[2:],
    ]
    model = clinrisk.train(
        planted_table(1_500, 0), schema=SCHEMA.changed(questions=questions), model="logistic"
    )
    model.save(tmp_path / "m.clinrisk")
    assert (
        run("card", tmp_path / "m.clinrisk", "--threshold", 0.4, "--out", tmp_path / "c.zip")[0]
        == 0
    )
    with zipfile.ZipFile(tmp_path / "c.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    page, svgs = files["report.html"].decode(), [name for name in files if name.endswith(".svg")]
    assert page.count("<img") == len(svgs) and page.count("<table") == sum(
        ".csv" in name for name in files
    )
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    for name in svgs:
        assert imread(io.BytesIO(files[name.replace(".svg", ".png")])).shape[1] > 1_200
    assert any(LABEL in str(text) for name in svgs for text in texts(files[name]))
    assert f"'{LABEL}" in files["tables/table-1-the-training-rows.csv"].decode()
    (name,) = (name for name in files if "training-file_at-a-threshold_at-" in name)
    leading = pd.read_csv(io.BytesIO(files[name]))
    assert float(leading.columns[0][3:-1]) == pytest.approx(40, abs=4)
    assert leading.iloc[0, 0] == "Sensitivity"


def test_heatmaps_and_bars_print_with_their_labels():
    labels = [LABEL, "second"]
    heatmap = attention_heatmap(np.eye(2), labels, labels, np.arange(2))
    for figure in (heatmap, ranked_bars(labels, np.array([0.2, 0.1]), "Share")):
        assert set(labels) <= set(texts(image(figure, "svg")))


def simulated_bands(rows, seed):
    """Risks that are too extreme, and more so at the top."""
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(-1.5, 1.2, rows))
    outcome = (rng.random(rows) < true_risk(risk)).astype(float)
    return make_bands(Rows.of_outcomes(outcome, Binary()), risk), outcome, risk


def true_risk(risk):
    return expit(0.8 * logit(risk) - 0.05 * logit(risk) ** 2)


def test_the_smooth_curves_band_covers_the_truth():
    covered = []
    for seed in range(60):
        x, _, low, high = smooth_calibration(simulated_bands(3_000, seed)[0], Binary())
        covered.append((low <= true_risk(x)) & (true_risk(x) <= high))
    assert 0.9 < np.mean(covered) < 0.99


def test_sensitivity_and_the_predictive_values_have_wilsons_intervals():
    bands, outcome, risk = simulated_bands(2_000, 0)
    found, flagged = diagnostic_accuracy(bands, 9), risk >= bands[9].start
    for name, right in (
        ("Sensitivity", flagged[outcome == 1]),
        ("Negative predictive value", outcome[~flagged] == 0),
    ):
        expected = stats.binomtest(right.sum(), len(right)).proportion_ci(method="wilson")
        assert (found[name].low, found[name].high) == pytest.approx(expected)


def test_rileys_minimum_for_a_score():
    assert [rows_for_score(parameters) for parameters in (10, 20, 50)] == [430, 984, 2_643]


@pytest.mark.parametrize("seed", range(3))
def test_recalibration_that_keeps_the_ranking_keeps_the_auroc(seed):
    model = clinrisk.train(planted_table(900, 0), schema=SCHEMA, model="logistic", notify=ignore)
    new = validation(model, planted_table(400, seed + 1).dropna()).recalibrated("others")
    ((name, found),) = comparisons(new.card.development, new.schema).items()
    assert found.differences["auroc"].value == 0 and "AUROC" not in verdict(found, name)
