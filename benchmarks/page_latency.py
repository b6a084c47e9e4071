"""In Chromium, on `heart`: from a click on an answer to the new gauge and the new waterfall."""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from tests.browser.server import CHROMIUM, QUIET, serving

CLICKS = 40
# Clicks an answer, and times how long each figure's data takes to change.
TIMED_CLICK = """async (answer) => {
    const state = (key) => JSON.stringify(
        [...document.querySelectorAll(`.st-key-${key} .js-plotly-plot`)].map((plot) => plot.data));
    const changed = (key) => new Promise((done) => {
        const before = state(key), start = performance.now();
        const look = () =>
            state(key) === before ? setTimeout(look, 5) : done(performance.now() - start);
        look();
    });
    const waits = [changed("gauge"), changed("why")];
    [...document.querySelectorAll(".st-key-form button")]
        .find((b) => b.textContent === answer).click();
    return Promise.all(waits);
}"""

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder) / "home") as address,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.goto(address)
        page.get_by_role("button", name="Examples").click()
        page.get_by_text("Man of 72").click()
        page.keyboard.press("Escape")
        page.get_by_role("tab", name="Why this number").click()
        page.locator(".st-key-why .js-plotly-plot").wait_for()
        times = []
        for click in range(CLICKS):
            page.wait_for_timeout(1_500)
            times.append(page.evaluate(TIMED_CLICK, f"{25 + click % 9 * 5}–{29 + click % 9 * 5}"))
    for name, column in zip(("gauge", "explanation"), np.transpose(times), strict=True):
        print(f"{name}: median {np.median(column):.0f} ms, 95% {np.quantile(column, 0.95):.0f} ms")
