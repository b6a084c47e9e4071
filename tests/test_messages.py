"""Each front end words a cure in its own way, and the cure works when it is pasted."""

import argparse
import ast
import copy
import inspect
import json
import pickle
import re
import shlex
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.base.notices import Cure, as_argument
from clinrisk.cli.main import build_parser
from clinrisk.cli.messages import as_flag
from clinrisk.data.layout import Layout
from clinrisk.federated.site import checked_cohort
from clinrisk.spec.settings import Settings
from clinrisk.ui.messages import WIZARD_CONTROLS
from tests.cures import cures
from tests.fixtures import FIXTURES
from tests.jobs.running import submit, work_here
from tests.pages.app import click, page_text, signed_in, upload, widget
from tests.planted import SCHEMA, planted_table

PACKAGE = Path(clinrisk.__file__).parent
MODEL = FIXTURES / "model-v1-logistic.clinrisk"
AMBIGUOUS = 'age,weight\n61,"1,234"\n45,"12,500"\n'
ANY_OPTION = r"--[a-z]|\w=|“"
COMMANDS = next(
    action.choices
    for action in build_parser()._actions
    if isinstance(action, argparse._SubParsersAction)
)


def coded_table():
    rng = np.random.default_rng(0)
    age = np.where(np.arange(300) % 10, rng.integers(30, 80, 300), 999)
    return pd.DataFrame({"age": age, "ill": rng.integers(0, 2, 300)})


def train(data, **options):
    warnings = []
    model = clinrisk.train(data, "ill", model="logistic", notify=warnings.append, **options)
    return model, " ".join(warnings)


def pasted(argument):
    return eval(f"dict({argument})")


def test_the_core_writes_no_flag():
    for path in PACKAGE.rglob("*.py"):
        if "cli" not in path.relative_to(PACKAGE).parts:
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    # A whole command in backticks is for a shell, whoever reads it.
                    text = re.sub("`.*?`", "", node.value)
                    assert not re.search(r"(?<![\w-])--[a-z]{2}", text), path


def test_a_command_names_only_flags_that_it_has():
    for name, parser in COMMANDS.items():
        for option in parser.get_default("cures") or ():
            assert as_flag(Cure(option)) in parser._option_string_actions, name


def test_every_cure_is_offered_somewhere():
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    offered = set(WIZARD_CONTROLS).union(*(p.get_default("cures") or () for p in COMMANDS.values()))
    assert set(re.findall(r'Cure\("(\w+)"', source)) <= offered


def test_every_control_is_on_a_page():
    paths = [path for path in PACKAGE.glob("ui/**/*.py") if path.name != "messages.py"]
    pages = "".join(path.read_text(encoding="utf-8") for path in paths)
    for control in WIZARD_CONTROLS.values():
        assert f'"{re.search("“(.*)”", control)[1]}"' in pages


def test_python_takes_every_flag_of_train():
    arguments = {*inspect.signature(clinrisk.train).parameters, *Settings.model_fields}
    assert {action.dest for action in COMMANDS["train"]._actions} - arguments == {"help", "out"}


def test_a_missing_code_is_cured_in_python():
    _, warnings = train(coded_table())
    (cure,) = re.findall(r"declare it \((.*?)\)\.", warnings)
    assert cure == 'missing={"age": "999"}'
    model, warnings = train(coded_table(), **pasted(cure))
    assert "999" not in warnings and "999" in model.schema.questions[0].missing


def test_a_missing_code_is_cured_in_a_command(run, tmp_path):
    coded_table().to_csv(path := tmp_path / "d.csv", index=False)
    command = ("inspect", path, "--target", "ill", "--json")
    warnings = " ".join(json.loads(run(*command)[1])["warnings"])
    (cure,) = re.findall(r"declare it \((.*?)\)\.", warnings)
    assert cure == '--missing "age=999"'
    assert "missing code" not in run(*command, *shlex.split(cure))[1]


def test_the_wizard_names_its_controls(no_supervisor):
    app = signed_in("pages/admin/train.py")
    upload(app, "A table", "d.csv", AMBIGUOUS.encode())
    assert "(comma in “Decimal mark” under Reading options)" in page_text(app)
    upload(app, "A table", "e.csv", coded_table().to_csv(index=False).encode())
    widget(click(app, "Next").selectbox, "Outcome column").set_value("ill").run()
    click(click(app, "Next"), "Next")
    assert "declare it (999 in “Missing codes” in the Questions step)." in page_text(app)


def test_a_reading_option_is_named_where_it_is_taken(run, tmp_path):
    (path := tmp_path / "d.csv").write_text(AMBIGUOUS)
    for read in (clinrisk.read_table, clinrisk.train):
        with pytest.raises(ValueError, match=re.escape('a comma (decimal="comma") or')):
            read(path)
    model = clinrisk.load(MODEL)
    for method in (model.predict, model.explain, model.evaluate):
        with pytest.raises(ValueError, match=r'\(clinrisk.read_table\(path, decimal="comma"\)\)'):
            method(path)
    assert "a comma (--decimal comma) or" in run("predict", MODEL, path)[2]


def test_evaluation_names_its_own_options(run, tmp_path):
    table = planted_table(200, seed=0).astype({"ill": str})
    table.loc[[3, 4], "ill"] = "maybe", "perhaps"
    table.to_csv(path := tmp_path / "d.csv", index=False)
    with pytest.raises(ClinriskError, match="holds 'maybe'") as refusal:
        clinrisk.load(MODEL).evaluate(table)
    said = run("evaluate", MODEL, path)[2]
    assert '--missing "ill=maybe"' in said and 'missing={"ill": "maybe"}' in str(refusal.value)
    assert "--positive" in said and "--positive" not in str(refusal.value)
    assert '--missing "ill=maybe"' in run("inspect", path, "--target", "ill", "--positive", 1)[2]


def test_a_site_s_refusal_keeps_its_cure_and_a_job_s_is_stored_without_cells():
    table = planted_table(200, seed=0).astype({"ill": str})
    table.loc[[3, 4], "ill"] = "maybe", "perhaps"
    with pytest.raises(ClinriskError, match=r"Site 'north': .*'maybe'") as refusal:
        checked_cohort(Layout(SCHEMA), table, "north", ignore)
    assert cures(refusal.value.notice)["missing"] == ["maybe"]
    error = work_here(submit(table)).error
    assert "holds other values (first in row 4)" in error and not re.search(ANY_OPTION, error)


def test_the_data_s_options_are_no_cure_for_its_dictionary(run, tmp_path):
    (path := tmp_path / "d.csv").write_text(AMBIGUOUS)
    said = run("inspect", path, "--dictionary", path)[2]
    assert "ambiguous" in said and not re.search(ANY_OPTION, said)


def test_the_model_file_quotes_no_cell_and_names_no_option(tmp_path):
    table = coded_table().astype({"age": object})
    table["glucose"] = np.r_[np.linspace(4, 8, 295).round(2), [137.25] * 5]
    table.loc[1, "age"] = "ask Mrs Okafor"
    text = table.to_csv(index=False) + "\nNote: record 4471 withdrew consent\n"
    (tmp_path / "d.csv").write_text(text)
    model, shown = train(tmp_path / "d.csv")
    model.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert not re.search("Okafor|withdrew", archive.read("model.json").decode())
    card = " ".join(clinrisk.load(tmp_path / "m").card.warnings)
    for cell in ("Okafor", "withdrew", "999", "137"):
        assert cell in shown and cell not in card
    assert "'age' is an extreme number in 30 rows" in card and not re.search(ANY_OPTION, card)


def test_an_error_keeps_its_words_and_parts_when_it_is_copied(tmp_path):
    (tmp_path / "d.csv").write_text(AMBIGUOUS)
    with pytest.raises(ClinriskError) as refusal:
        clinrisk.read_table(tmp_path / "d.csv")
    for error in (pickle.loads(pickle.dumps(refusal.value)), copy.deepcopy(refusal.value)):
        assert 'decimal="comma"' in str(error) and Cure("decimal", "comma") in error.notice.parts


@pytest.mark.parametrize("column", ["âge (years)", 'say "no"', "it's $(echo x)", "a\\b {c}"])
def test_any_column_s_name_can_be_pasted(column):
    cure = Cure("missing", ("-9", "99"), column)
    assert pasted(as_argument(cure)) == {"missing": {column: ["-9", "99"]}}
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {as_flag(cure)}"], text=True)
    assert words.splitlines() == ["--missing", f"{column}=-9", "--missing", f"{column}=99"]


def test_python_and_the_command_describe_a_file_alike(run, tmp_path):
    table = coded_table().assign(ward=np.arange(300) % 15, dose=["1,250", "2,500", "3,750"] * 100)
    table.to_csv(path := tmp_path / "d.csv", index=False)
    flags = "--missing age=999 --kind ward=choice --skip ward=3 --decimal comma --target ill"
    run("inspect", path, *flags.split(), "--write-schema", tmp_path / "s.toml")
    options = {"missing": {"age": 999}, "kind": {"ward": "choice"}, "skip": "ward=3"}
    model, _ = train(path, decimal="comma", **options)
    assert model.schema == clinrisk.Schema.load(tmp_path / "s.toml") and model.card.rows == 280
    with pytest.raises(ClinriskError, match="'decimal' would have no effect on a DataFrame"):
        clinrisk.train(table, "ill", decimal="comma", notify=ignore)
