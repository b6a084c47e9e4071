"""Whether each shipped model's calculator passes its self-check in Firefox.

Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi to the installed one.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from websockets.sync.client import connect
from websockets.sync.connection import Connection

import clinrisk
from clinrisk.workspace.catalog import shipped_names
from tests.generated_patients import generated, largest_gap

PATIENTS = 20


def call(browser: Connection, method: str, **params: Any) -> Any:
    browser.send(json.dumps({"id": 1, "method": method, "params": params}))
    return json.loads(browser.recv(timeout=300))["result"]


def check(browser: Connection, context: str, name: str, folder: Path) -> str:
    model, path = clinrisk.load(name), folder / f"{name}.html"
    clinrisk.export(model, "html", path)
    call(browser, "browsingContext.navigate", context=context, url=path.as_uri(), wait="complete")
    patients, table = generated(model, PATIENTS)
    # A calculator that failed its self-check throws here.
    script = f"JSON.stringify({json.dumps(patients)}.map((each) => clinrisk.predict(each)))"
    target = {"context": context}
    reply = call(browser, "script.evaluate", expression=script, target=target, awaitPromise=False)
    if reply["type"] != "success":
        return reply["exceptionDetails"]["text"]
    return f"passes, within {largest_gap(model, table, json.loads(reply['result']['value'])):.0e}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        command = ["firefox-esr", "--headless", "--profile", place, "--remote-debugging-port", "0"]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as firefox:
            try:
                assert firefox.stderr
                address = next(m[0] for line in firefox.stderr if (m := re.search(r"ws:\S+", line)))
                with connect(f"{address}/session", proxy=None) as browser:
                    session = call(browser, "session.new", capabilities={})
                    print("Firefox", session["capabilities"]["browserVersion"])
                    context = call(browser, "browsingContext.create", type="tab")["context"]
                    for name in shipped_names():
                        print(name, check(browser, context, name, Path(place)), flush=True)
            finally:
                firefox.terminate()
