import runpy
import shlex

from tests.test_docs import blocks


def test_the_examples_of_sharing_a_model_run(run, page, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(*shlex.split(blocks("sharing.md", "sh")[0])[1:])[0] == 0
    page.goto((tmp_path / "diabetes.html").as_uri())
    assert 0.02 < page.evaluate(blocks("sharing.md", "js")[0]) < 0.2
    script = "\n".join(blocks("sharing.md", "python")).replace("http://127.0.0.1:8501", address)
    (tmp_path / "example.py").write_text(script)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    found = runpy.run_path("example.py")
    assert 0.02 < found["result"]["risk"] < 0.3 and 2 < found["percentage"] < 30
