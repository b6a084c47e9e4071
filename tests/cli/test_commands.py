import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from clinrisk.base.files import APP_FOLDER
from clinrisk.cli.main import main
from tests.planted import SCHEMA, events_of, planted_table


def test_train_predict_and_evaluate_agree(run, tmp_path):
    table, model = planted_table(900, seed=0), tmp_path / "m.clinrisk"
    table.to_csv(tmp_path / "d.csv", index=False)
    table.to_parquet(tmp_path / "d.parquet")
    status, out, _ = run(
        "train", tmp_path / "d.csv", "--target", "ill", "--model", "logistic", "--out", model
    )
    assert (status, "AUROC" in out) == (0, True)
    _, from_csv, _ = run("predict", model, tmp_path / "d.csv")
    run("predict", model, tmp_path / "d.parquet", "--out", tmp_path / "risks.csv")
    assert (tmp_path / "risks.csv").read_text() == from_csv
    report = json.loads(run("evaluate", model, tmp_path / "d.csv", "--json")[1])
    risk = pd.read_csv(io.StringIO(from_csv))["risk"]
    assert report["n"] == len(risk) == 900
    assert report["auroc"] == pytest.approx(roc_auc_score(events_of(table), risk))
    assert report["intervals"]["auroc"][0] < report["auroc"] < report["intervals"]["auroc"][1]


def test_a_schema_needs_no_target(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCHEMA.save("s.toml")
    planted_table(900, seed=0).to_csv("d.csv", index=False)
    assert run("train", "d.csv", "--schema", "s.toml", "--model", "logistic", "--out", "m")[0] == 0


def test_warnings_go_to_standard_error(run, tmp_path):
    (tmp_path / "d.csv").write_text("Sex,HeightInMeters\nMale,175\n")
    status, out, err = run("predict", "heart", tmp_path / "d.csv")
    assert status == 0
    assert "175 is implausible" in pd.read_csv(io.StringIO(out))["flags"][0]
    assert "no column for 'AgeCategory'" in err


def test_models_lists_heart(run):
    assert "heart" in [model["name"] for model in json.loads(run("models", "--json")[1])]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict hart d.csv", "no model file or model named 'hart'"),
        ("predict heart absent.csv", "Can't open absent.csv"),
        ("evaluate heart d.csv", "no outcome column 'HeartDisease'"),
        ("train d.csv --target il --out m", "Did you mean 'ill'"),
        ("train d.csv --out m", "Name the outcome column"),
        ("train d.csv --target ill --out nowhere/m", "folder is absent"),
        ("train d.csv --target ill --out m --model jungle", "attentive"),
        ("train d.csv --target ill --out m --device tpu", "'tpu' is not available"),
        ("serve --port 70000", "Choose another --port"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(command, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted_table(200, seed=0).to_csv("d.csv", index=False)
    status, out, err = run(*command.split())
    assert (status, out) == (2, "")
    assert message in err


def test_help_imports_nothing_heavy():
    code = "import sys, clinrisk.cli.main as m; m.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "streamlit"} & set(loaded)


def test_explain_adds_up_to_what_predict_prints(run, tmp_path):
    (tmp_path / "d.csv").write_text("Sex,HadStroke,SleepHours\nFemale,No,8\nMale,Yes,\n")
    found = json.loads(run("explain", "heart", tmp_path / "d.csv", "--row", 2, "--json")[1])
    risk = pd.read_csv(io.StringIO(run("predict", "heart", tmp_path / "d.csv")[1]))["risk"][1]
    assert found["risk"] == pytest.approx(risk, abs=1e-6)
    assert sum(found["contributions"].values()) == pytest.approx(risk - found["baseline"], abs=1e-6)
    assert {name for name, amount in found["contributions"].items() if amount} == {
        "Sex",
        "Conditions",
    }
    assert len(found["attention"]["weights"]) == len(found["attention"]["questions"])
    assert "Conditions" in run("explain", "heart", tmp_path / "d.csv")[1]
    assert run("explain", "heart", tmp_path / "d.csv", "--row", 3)[0] == 2


def test_the_version_is_the_installed_one_and_heads_the_changelog(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    number = capsys.readouterr().out.removeprefix("clinrisk ").strip()
    assert re.search(r"^## (\S+)", (APP_FOLDER / "CHANGELOG.md").read_text(), re.M)[1] == number
