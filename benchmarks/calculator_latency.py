"""In Chromium: the time from a click in an offline calculator to the frame with its new gauge."""

import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import clinrisk
from benchmarks.page_latency import report
from tests.browser.calculator import open_calculator
from tests.browser.server import CHROMIUM, QUIET

CLICKS = 60
# A task that is queued from an animation frame runs once that frame is painted.
START_TIMER = """() => {
    const before = document.querySelector(".gauge");
    window.elapsed = new Promise((done) => addEventListener("pointerup", (release) => {
        const poll = () => requestAnimationFrame(() => document.querySelector(".gauge") === before
            ? poll() : setTimeout(() => done(performance.now() - release.timeStamp)));
        poll();
    }, {capture: true, once: true}));
}"""


def click_times(page: Page) -> list[float]:
    """On a full form with its heatmap open, while the last click's explanation is under way."""
    for group in page.locator("fieldset").all():
        group.locator("input").first.check()
    page.get_by_text("What the network looks at").click()
    levels, times = page.locator("fieldset:has([type=radio])").last.get_by_role("radio"), []
    for turn in range(1, CLICKS + 1):
        page.wait_for_timeout(250)
        page.evaluate(START_TIMER)
        levels.nth(turn % 2).click()
        times.append(page.evaluate("window.elapsed"))
    return times


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        for name in ("diabetes-screen", "heart-10y", "heart"):
            open_calculator(page, clinrisk.load(name), Path(folder))
            report(name, click_times(page))
