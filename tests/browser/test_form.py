"""What the clinic's form owes to the browser: typed text, quick clicks and a phone's width."""

from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

import clinrisk
from clinrisk.models.bundle import Bundle
from clinrisk.workspace import models
from tests.browser.server import serving
from tests.fixtures import stored_model

# The pairs of a figure's texts that overlap, and the texts that reach beyond the figure.
# Slanted labels have overlapping boxes, so theirs is the distance between their baselines.
UNREADABLE = """(plot) => {
    const frame = plot.getBoundingClientRect(), faults = [];
    const labels = '.xtick text, .ytick text, .xtitle, .ytitle, .bartext';
    const texts = [...plot.querySelectorAll(labels)];
    const slant = (text) => /rotate\\((-?\\d+)/.exec(text.getAttribute('transform'))?.[1] ?? 0;
    const boxes = texts.map((text) => text.getBoundingClientRect());
    boxes.forEach((a, i) => {
        if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.bottom > frame.bottom + 1)
            faults.push(texts[i].textContent);
        boxes.slice(0, i).forEach((b, j) => {
            const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
            const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
            const slanted = [i, j].filter((k) => slant(texts[k]) == -60).length;
            const overlap = across > 1 && down > 2;
            if (slanted == 2 ? Math.abs(a.right - b.right) < 12 : !slanted && overlap)
                faults.push(texts[i].textContent + ' | ' + texts[j].textContent);
        });
    });
    return faults;
}"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("form") / "home"


@pytest.fixture(scope="module")
def address(workspace):
    with serving(workspace) as url:
        yield url


def tap(target):
    """Leave the field and click at the same instant, as a finger does."""
    target.evaluate("(element) => { document.activeElement.blur(); element.click(); }")


def expect_risk(page, **row):
    risk = clinrisk.load("heart").predict(pd.DataFrame([row]), notify=[].append)["risk"][0]
    page.wait_for_function(
        "risk => Math.abs(document.querySelector('.gauge')?.dataset.value - risk) < 1e-6",
        arg=risk,
    )


def test_what_is_typed_counts_for_its_own_patient_whatever_is_clicked_next(page, address):
    page.goto(f"{address}/?model=heart")
    result, form = page.locator(".st-key-result"), page.locator(".st-key-form")
    days = form.get_by_role("textbox", name="Days of poor physical")
    days.press_sequentially("0,5")
    expect(days).to_have_attribute("inputmode", "decimal")
    days.press("Enter")
    expect_risk(page, PhysicalHealthDays=0.5)

    # No waiting, and no Enter: the page is left while the server is busy with earlier answers.
    form.get_by_text("Male", exact=True).click()
    form.get_by_label("Weight (kg)").fill("91,5")
    tap(page.get_by_role("link", name="Batch"))
    expect(page.get_by_role("heading", name="Score a file")).to_be_visible()
    page.get_by_role("link", name="Assess").click()
    expect_risk(page, PhysicalHealthDays=0.5, Sex="Male", WeightInKilograms=91.5)

    form.get_by_label("Height (cm)").fill("180")
    tap(page.get_by_role("button", name="New patient"))
    expect(result).to_contain_text("No result yet")
    expect(days).to_have_value("")
    form.get_by_text("Female", exact=True).click()
    expect_risk(page, Sex="Female")

    form.get_by_label("Weight (kg)").fill("70")
    tap(form.get_by_role("radio", name="US"))
    expect(result).to_contain_text("Weight: 70 lb or 70 kg (unit not confirmed)")
    expect_risk(page, Sex="Female")
    form.get_by_role("radio", name="70 kg, which is 154.3 lb").click()
    expect(form.get_by_label("Weight (lb)")).to_have_value("154.3")
    expect_risk(page, Sex="Female", WeightInKilograms=70)
    form.get_by_label("Weight (lb)").fill("200")
    tap(page.get_by_role("tab", name="Why this number"))
    expect(page.locator(".st-key-why")).to_contain_text("Weight: 200 lb")


def test_each_page_keeps_its_model_over_a_reload_and_back_takes_one_click(page, address):
    page.goto(address)
    page.get_by_role("button", name="Model:").click()
    page.locator(".st-key-pick-melanoma button:visible").click()
    expect(page).to_have_url(f"{address}/?model=melanoma")
    pages = {"Attention": "attention", "Batch": "batch", "Model card": "card", "Assess": ""}
    for link, path in pages.items():
        page.get_by_role("link", name=link).click()
        expect(page).to_have_url(f"{address}/{path}?model=melanoma")
        page.reload()
        expect(page.get_by_role("button", name="Model: Melanoma")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Model card")).to_be_visible()


def test_ask_next_keeps_the_keyboards_focus(page, address):
    page.goto(f"{address}/?model=diabetes-screen")
    page.get_by_role("tab", name="Ask next").click()
    first = page.locator('[class*="st-key-suggestion-"]').first
    first.get_by_role("radio", name="No", exact=True).press("Enter")
    expect(first.get_by_role("textbox", name="Age")).to_be_focused()
    page.keyboard.type("47\n")
    expect(first.get_by_role("textbox", name="Waist")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Ask again: Waist")).to_be_visible()
    expect(first).not_to_contain_text("Waist")
    expect(first.locator(":focus")).to_have_count(1)


def test_a_phone_keeps_the_result_in_view_and_the_figures_readable(page, address):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{address}/?model=heart")
    page.get_by_role("button", name="Examples").click()
    page.get_by_role("button", name="Man of 72").click()
    expect(page.get_by_role("button", name="Man of 72")).to_be_hidden()
    dial, bar = page.locator(".gauge .number"), page.locator(".compact-result")
    expect(bar).to_contain_text("Example")
    expect(bar.locator("strong")).to_have_text(dial.text_content())
    page.get_by_label("Weight (kg)").scroll_into_view_if_needed()
    expect(bar).to_be_in_viewport(ratio=0.99)
    for tab, key in (("Why this number", "why"), ("Attention", "heatmap")):
        page.get_by_role("tab", name=tab).click()
        plot = page.locator(f".st-key-{key} .js-plotly-plot")
        expect(plot.locator(".ytick text").first).to_be_attached()
        page.wait_for_function(f"plot => !({UNREADABLE})(plot).length", arg=plot.element_handle())


def test_the_picker_stays_open_when_a_new_title_was_published(
    page, address, workspace, monkeypatch
):
    monkeypatch.setenv("CLINRISK_HOME", str(workspace))
    bundle = Bundle.from_bytes(stored_model("logistic"), "m")
    page.goto(f"{address}/?model=heart")
    expect(page.locator(".st-key-form")).to_be_visible()
    for title in ("First title", "Second title"):
        titled = replace(bundle, schema=bundle.schema.changed(title=title, demonstration=True))
        models.add_version("planted", titled.to_bytes(), "test", publish=True)
        page.get_by_role("button", name="Model:").click()
        page.locator(".st-key-pick-planted button:visible", has_text=title).click()
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        expect(page.locator(".st-key-models")).to_be_hidden()
