import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from clinrisk.data.cohort import Rows
from clinrisk.evaluation.bands import make_bands
from clinrisk.evaluation.metrics import evaluate
from clinrisk.evaluation.thresholds import at_band_edges, default_edge
from clinrisk.outcomes.score import Score
from clinrisk.report.figures.performance import decision_curve
from tests.planted import event_rows

RNG = np.random.default_rng(0)
RISK = RNG.beta(1.2, 5, 3_000)
OUTCOME = (RNG.random(3_000) < RISK).astype(float)
EDGES = at_band_edges(make_bands(event_rows(OUTCOME), RISK))


def test_measures_from_bands_equal_scikit_learns_from_rows():
    for _, found in EDGES[1::6].iterrows():
        pair = OUTCOME, (found["threshold"] <= RISK).astype(float)
        assert list(found[["tn", "fp", "fn", "tp"]]) == list(reference.confusion_matrix(*pair).flat)
        for name, expected in {
            "accuracy": reference.accuracy_score(*pair),
            "balanced_accuracy": reference.balanced_accuracy_score(*pair),
            "f1": reference.f1_score(*pair),
            "weighted_f1": reference.f1_score(*pair, average="weighted"),
            "macro_f1": reference.f1_score(*pair, average="macro"),
            "precision": reference.precision_score(*pair),
            "macro_precision": reference.precision_score(*pair, average="macro"),
            "recall": reference.recall_score(*pair),
            "negative_recall": reference.recall_score(*pair, pos_label=0),
        }.items():
            assert found[name] == pytest.approx(expected), name


def test_net_benefit_equals_dcurves():
    dcurves = pytest.importorskip("dcurves")
    table = pd.DataFrame({"ill": OUTCOME.astype(int), "risk": RISK})
    curves = dcurves.dca(table, "ill", ["risk"], thresholds=list(EDGES["threshold"][1:]))
    expected = curves[curves["model"] == "risk"]["net_benefit"]
    np.testing.assert_allclose(EDGES["net_benefit"][1:], expected, atol=1e-9)
    (drawn,) = decision_curve({"risk": EDGES}).select_traces({"name": "Act on all"})
    curves = dcurves.dca(table, "ill", ["risk"], thresholds=list(drawn.x))
    np.testing.assert_allclose(drawn.y, curves[curves["model"] == "all"]["net_benefit"], atol=1e-9)


def test_the_default_threshold_is_near_the_prevalence():
    chosen = EDGES["threshold"][default_edge(EDGES, OUTCOME.mean())]
    assert chosen == pytest.approx(OUTCOME.mean(), abs=0.01)


def test_score_errors_equal_scikit_learns():
    ours = evaluate(Rows.of_outcomes(OUTCOME, Score()), RISK, 0.3, np.full(len(RISK), 0.4)).metrics
    assert ours["mae"].value == pytest.approx(reference.mean_absolute_error(OUTCOME, RISK))
    assert ours["rmse"].value == pytest.approx(reference.root_mean_squared_error(OUTCOME, RISK))
    assert ours["coverage"].value == pytest.approx((np.abs(OUTCOME - RISK) <= 0.4).mean())
