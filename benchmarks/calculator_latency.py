"""In Chromium: the time from a click in an offline calculator to its new gauge and range."""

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
    const hasNumber = () => document.querySelector(".gauge") !== before;
    const hasRange = () => hasNumber() && !document.querySelector("[aria-busy=true]");
    window.elapsed = Promise.all([hasNumber, hasRange].map((isDrawn) => new Promise((done) =>
        addEventListener("pointerup", (release) => {
            const poll = () => requestAnimationFrame(() => isDrawn()
                ? setTimeout(() => done(performance.now() - release.timeStamp)) : poll());
            poll();
        }, {capture: true, once: true}))));
}"""


def click_times(page: Page) -> list[list[float]]:
    """With every choice answered and the heatmap open, while an explanation is under way."""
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
            times = click_times(page)
            report(f"{name}, gauge", [number for number, _ in times])
            report(f"{name}, range", [with_range for _, with_range in times])
