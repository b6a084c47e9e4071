"""Installs clinrisk with no extras in a fresh environment outside the checkout, and uses it there.

Run from the project's root: python -m tests.install.check [wheel | git]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser.server import CHROMIUM, QUIET, serving

ROOT = Path(__file__).resolve().parents[2]
THEME_TEXT_COLOUR = "rgb(23, 34, 47)"
CONSTRAINT_VARIABLES = [
    f"{installer}_{part}CONSTRAINT" for installer in ("PIP", "UV") for part in ("", "BUILD_")
]


def check(source, folder):
    # The installers split these variables at spaces, so the path is relative.
    shutil.copy(ROOT / "constraints.txt", folder)
    env = os.environ | dict.fromkeys(CONSTRAINT_VARIABLES, "constraints.txt")

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.PIPE)
        return done.stdout

    venv.create(folder / "env", with_pip=True)
    python, clinrisk = (folder / "env" / "bin" / name for name in ("python", "clinrisk"))
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", "--no-deps", ROOT)
        (package,) = folder.glob("*.whl")
        assert not [name for name in zipfile.ZipFile(package).namelist() if "secrets" in name]
    if uv := os.environ.get("UV"):
        run(uv, "pip", "install", "--quiet", "--python", python, package)
    else:
        run(python, "-m", "pip", "install", "--no-compile", package)

    names = {model["name"] for model in json.loads(run(clinrisk, "models", "--json"))}
    assert names >= {path.stem for path in (ROOT / "assets" / "models").iterdir()}
    run(clinrisk, "synthesize", "--rows", "300", "--out", "d.csv")
    run(clinrisk, "train", "d.csv", "--schema", "melanoma-demo", "--members", "1", "--out", "m")
    assert len(run(clinrisk, "predict", "m", "d.csv").splitlines()) == 301
    run(clinrisk, "anonymize", "m", "d.csv", "--qi-preset", "few", "-k", "5", "--out", "a.csv")
    without = subprocess.run([clinrisk, "join", "x", "d.csv"], cwd=folder, capture_output=True)
    assert (without.returncode, b"[federated]" in without.stderr) == (2, True)

    with serving(folder / "home", python=python) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.goto(f"{address}/?model=heart")
        page.locator(".st-key-form").get_by_text("70–74").click(timeout=120_000)
        expect(page.locator(".st-key-result")).to_contain_text("of 100", timeout=60_000)
        expect(page.get_by_role("heading", name="Heart disease")).to_have_css(
            "color", THEME_TEXT_COLOUR
        )
        body = {"answers": {"age": 70}}
        served = page.request.post(f"{address}/api/v1/models/heart-10y/predict", data=body).json()
        run(clinrisk, "export", "heart-10y", "--format", "html", "--out", "c.html")
        page.goto((folder / "c.html").as_uri())
        offline = page.evaluate("(answers) => clinrisk.predict(answers)", body["answers"])
        assert abs(offline["risk"] - served["risk"]) < 1e-5


if __name__ == "__main__":
    how = sys.argv[1] if sys.argv[1:] else "wheel"
    with tempfile.TemporaryDirectory() as place:
        check(how, Path(place))
    print(f"Installed from the {how} source, and it works.")
