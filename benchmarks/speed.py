"""How long the commands and the first page take, and how that grows with the rows."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.common import DATA, measure
from tests.browser.server import CHROMIUM, QUIET, serving


def cold_start(home: Path) -> tuple[float, float]:
    """Seconds until the form shows, and until the risk for an answer given at once."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        start = time.perf_counter()
        with serving(home) as address:
            page.goto(f"{address}/?model=heart")
            answer = page.locator(".st-key-form").get_by_text("70–74")
            answer.wait_for()
            to_form = time.perf_counter() - start
            answer.click()
            page.locator(".st-key-result").get_by_text("of 100").first.wait_for()
            return to_form, time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        folder, table = Path(place), pd.read_parquet(DATA / "brfss2022_train.parquet")
        print(f"--help: {np.median([measure('--help')[0] for _ in range(5)]):.2f} s")
        starts = np.array([cold_start(folder / "home") for _ in range(11)])
        for name, times in zip(("form", "first risk"), starts.T, strict=True):
            print(f"{name}: median {np.median(times):.1f} s; {min(times):.1f} to {max(times):.1f}")
        scoring = (
            "predict",
            "diabetes-screen",
            DATA / "nhanes_train.csv.gz",
            "--out",
            folder / "out",
        )
        print(f"predict NHANES: {np.median([measure(*scoring)[0] for _ in range(5)]):.1f} s")
        for rows in (1_000, 160_000, 1_600_000):
            data, model = folder / f"{rows}.parquet", folder / f"{rows}.clinrisk"
            pd.concat([table] * 10 if rows > len(table) else [table[:rows]]).to_parquet(data)
            seconds, memory = measure("train", data, "--target", "HeartDisease", "--out", model)
            print(f"train {rows:,} rows: {seconds:.0f} s, {memory:.1f} GB", flush=True)
        for rows in (160_000, 1_600_000):
            pd.read_parquet(folder / f"{rows}.parquet").to_csv(folder / f"{rows}.csv", index=False)
            for data in (folder / f"{rows}.parquet", folder / f"{rows}.csv"):
                seconds, memory = measure("predict", model, data, "--out", folder / "risks.csv")
                print(f"predict {data.name}: {rows / seconds:,.0f} rows a second, {memory:.1f} GB")
