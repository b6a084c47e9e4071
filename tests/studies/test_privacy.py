import json

import pytest

from clinrisk.studies.figure import study_figure
from clinrisk.studies.study import Study
from tests.planted import planted_table

pytestmark = pytest.mark.slow


def study(run, tmp_path, kind, *flags):
    planted_table(1_500, 0).to_csv(tmp_path / "d.csv", index=False)
    flags = ("--target", "ill", "--model", "logistic", "--folds", 2, "--json", *flags)
    found = Study.model_validate(json.loads(run("study", kind, tmp_path / "d.csv", *flags)[1]))
    assert study_figure(found).data
    return found.table()


def test_more_noise_costs_more(run, tmp_path):
    flags = ("--epsilon", 0.1, "--epsilon", 100, "--public-schema")
    heavy, light, none = study(run, tmp_path, "epsilon", *flags)["auroc"]
    assert heavy < light - 0.03 and abs(light - none) < 0.01


def test_each_scenario_is_anonymized_and_then_minimized(run, tmp_path):
    table = study(run, tmp_path, "privacy").set_index(["quasi_identifiers", "step"])
    assert len(table) == 7 and table["attack_auroc"].between(0.45, 0.56).all()
    assert (
        table["items_asked"]["all", "then minimized"]
        < table["items_asked"]["few", "then minimized"]
    )
    assert table["auroc"].min() > table["auroc"]["none", "original"] - 0.06
