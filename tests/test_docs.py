import re
import runpy
import shlex

from clinrisk import Schema
from clinrisk.files import APP_FOLDER


def blocks(page, language):
    text = (APP_FOLDER / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_schema_example_is_valid():
    assert len(Schema.from_toml(blocks("schema.md", "toml")[0].encode()).questions) == 3


def test_the_interface_examples_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in blocks("interface.md", "sh")[0].splitlines():
        assert run(*shlex.split(line)[1:])[0] == 0, line
    (tmp_path / "example.py").write_text("\n".join(blocks("interface.md", "python")))
    assert runpy.run_path("example.py")["auroc"] > 0.6


def test_links_lead_somewhere():
    for page in [APP_FOLDER / "README.md", *APP_FOLDER.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
