"""The API, FHIR, Assess and the calculator against Python, on invented patients for each model."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
import torch
from playwright.sync_api import sync_playwright

import clinrisk
from benchmarks.common import fill, markdown
from clinrisk.web.api.messages import MOST_PATIENTS
from clinrisk.workspace.catalog import shipped_names
from tests.browser.calculator import calculated, differences, open_calculator
from tests.browser.server import CHROMIUM, QUIET, serving
from tests.displayed import one_of_each_sort, unsaid
from tests.generated_patients import generated, largest_gap

Records = list[dict[str, Any]]
# Patients without and with the likely range, which takes a hundred predictions.
FOR_THE_API, FOR_THE_CALCULATOR = (100_000, 2_000), (5_000, 200)
# Sentences are compared for fewer patients, and read off each output's page for fewer still.
WORDED, DISPLAYED = 500, 20


def served(client: httpx.Client, url: str, patients: Records, **options: bool) -> Records:
    results: Records = []
    while part := patients[len(results) : len(results) + MOST_PATIENTS]:
        reply = client.post(url, json={"patients": part, **options})
        if reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
            time.sleep(int(reply.headers["Retry-After"]))
        else:
            results += reply.raise_for_status().json()["results"]
    return results


def gap(model: clinrisk.Predictor, score: Callable[..., Records], counts: tuple[int, int]) -> str:
    gaps = []
    for count, has_range in zip(counts, (False, True), strict=True):
        # A model with a threshold works out the range in any case.
        if has_range or not model.schema.outcome.action:
            patients, table = generated(model, count, seed=1)
            gaps.append(largest_gap(model, table, score(patients, range=has_range)))
    return f"{max(gaps):.0e}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder) / "home") as address,
        sync_playwright() as playwright,
        httpx.Client(trust_env=False, timeout=120) as client,
    ):
        os.environ["CLINRISK_HOME"] = str(Path(folder) / "home")
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        rows = []
        for name in shipped_names():
            model, url = clinrisk.load(name), f"{address}/api/v1/models/{name}"
            size = open_calculator(page, model, Path(folder)).stat().st_size
            patients, _ = generated(model, WORDED)
            faults = differences(page, model, patients)
            for answers in (*one_of_each_sort(model, patients), *patients[:DISPLAYED]):
                faults += unsaid(model, name, answers, client, url, page)
            rows.append(
                {
                    "model": f"`{name}`",
                    "API": gap(model, partial(served, client, f"{url}/batch"), FOR_THE_API),
                    "calculator": gap(model, partial(calculated, page), FOR_THE_CALCULATOR),
                    "sentences that differ": len(faults),
                    "calculator's MB": size / 1e6,
                }
            )
            print(rows[-1], flush=True)
    fill("benchmarks.md", "agreement", markdown(pd.DataFrame(rows), 2))
