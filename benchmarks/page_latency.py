"""In Chromium, on `heart`: the time from an answer to its gauge, and from a tab to its figure."""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Locator, Page, sync_playwright

from tests.browser.server import CHROMIUM, QUIET, serving

ANSWERS, EXPLANATIONS = 40, 10
# Times from the next press of the mouse until the figure with this key has new data.
START_TIMER = """(key) => {
    const data = () => JSON.stringify(
        document.querySelector(`.st-key-${key} .js-plotly-plot`)?.data);
    const before = data();
    window.elapsed = new Promise((done) => {
        addEventListener("pointerdown", (press) => {
            const poll = () => data() && data() !== before
                ? done(performance.now() - press.timeStamp) : setTimeout(poll, 5);
            poll();
        }, {capture: true, once: true});
    });
}"""


def timed_click(target: Locator, figure_key: str) -> float:
    target.page.evaluate(START_TIMER, figure_key)
    target.click()
    return target.page.evaluate("window.elapsed")


def answer_age(page: Page, turn: int) -> float:
    """Changes the age on the visible form, and returns the milliseconds to the new gauge."""
    low = 25 + turn % 9 * 5
    age = page.locator(".st-key-form").get_by_text(f"{low}–{low + 4}", exact=True)
    age.wait_for()
    page.wait_for_timeout(1_000)
    return timed_click(age, "gauge")


def explain(page: Page, turn: int) -> float:
    """The milliseconds from opening the tab to the waterfall, for answers not yet explained."""
    answer_age(page, turn)
    elapsed = timed_click(page.get_by_role("tab", name="Why this number"), "why")
    page.get_by_role("tab", name="Questions").click()
    page.locator(".st-key-why").wait_for(state="detached")
    return elapsed


def report(name: str, times: list[float]) -> None:
    median, high = np.quantile(times, [0.5, 0.95])
    print(f"{name}: median {median:.0f} ms, 95% {high:.0f} ms", flush=True)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder) / "home") as address,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.goto(f"{address}/?model=heart")
        page.get_by_role("button", name="Examples").click()
        page.get_by_text("Man of 72").click()
        page.keyboard.press("Escape")
        page.locator(".st-key-gauge .js-plotly-plot").wait_for()
        report("gauge", [answer_age(page, turn) for turn in range(ANSWERS)])
        report("explanation", [explain(page, ANSWERS + turn) for turn in range(EXPLANATIONS)])
