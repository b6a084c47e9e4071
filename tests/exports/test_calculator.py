"""Which models leave as a calculator. What it does is tested in a browser."""

import pytest

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.workspace import models
from tests.fixtures import FIXTURES, stored_model
from tests.planted import SCHEMA, gappy_table


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"model": "knn"}, "keeps training rows"),
        ({"model": "logistic", "imputer": "knn"}, "keeps training rows"),
        ({"model": "logistic", "imputer": "iterative"}, "iterative imputer"),
        ({"model": "tree"}, "decision tree"),
    ],
)
def test_other_kinds_refuse_with_the_reason(settings, reason, tmp_path):
    model = clinrisk.train(gappy_table(150, 0), schema=SCHEMA, members=1, notify=ignore, **settings)
    with pytest.raises(clinrisk.ClinriskError, match=reason):
        clinrisk.export(model, "html", tmp_path / "out.html")
    assert not (tmp_path / "out.html").exists()


def test_the_file_names_its_model_and_its_version(run, tmp_path):
    models.add_version("mine", stored_model("logistic"), "ana", publish=True)
    footers = []
    for model in ("mine", FIXTURES / "model-v1-logistic.clinrisk", "heart"):
        assert run("export", model, "--format", "html", "--out", tmp_path / "out.html")[0] == 0
        page = (tmp_path / "out.html").read_text("utf-8")
        footers.append(page.split("clinrisk model ")[1].split(").")[0].split(" (", 1))
    names, details = zip(*footers, strict=True)
    assert names == ("mine, version 1", "model-v1-logistic", "heart, as shipped")
    assert details[0] == details[1] and details[0][-10:] != details[2][-10:]
