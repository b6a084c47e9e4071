from contextlib import ExitStack

import pytest

from tests.web.visitor import Browser, started


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("web") / "home"


@pytest.fixture(autouse=True)
def home(shared_home, monkeypatch):
    monkeypatch.setenv("CLINRISK_HOME", str(shared_home))
    return shared_home


@pytest.fixture(scope="module")
def server(shared_home, request):
    """One `clinrisk serve` for a file of tests, with that file's `SETTINGS` for Streamlit."""
    settings = getattr(request.module, "SETTINGS", {})
    with started(shared_home, "clinrisk", "serve", "--port", **settings) as address_and_process:
        yield address_and_process


@pytest.fixture
def visit(server):
    """A function that opens a browser, with a sign-in's token and any further headers."""
    with ExitStack() as browsers:
        yield lambda *arguments, **named: browsers.enter_context(
            Browser(server[0], *arguments, **named)
        )
