"""What only a browser shows of the wizard: stopped runs, double clicks, the editor and reloads."""

import numpy as np
import pytest
from playwright.sync_api import expect

from clinrisk.workspace import accounts, datasets, queue
from tests.browser.server import serving
from tests.planted import planted_table

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("wizard") / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLINRISK_HOME", str(workspace))
        accounts.add_account("ana", PASSWORD, "admin", "test")
    with serving(workspace) as url:
        yield workspace, url


@pytest.fixture
def tab(page, site, monkeypatch):
    """Signed in on Train, at the Outcome step of a wide file."""
    monkeypatch.setenv("CLINRISK_HOME", str(site[0]))
    page.goto(f"{site[1]}/train")
    sign_in(page)
    rng = np.random.default_rng(0)
    table = planted_table(200, 0).assign(**{f"x{n}": rng.normal(size=200) for n in range(30)})
    file = {"name": "d.csv", "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()}
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.get_by_text("200 rows and")).to_be_visible()
    # The preview loads late, and may move the button from under the pointer.
    expect(page.locator(".stDataFrame canvas").first).to_be_visible()
    settle(page)
    advance(page, 0)
    page.get_by_role("combobox", name="Outcome column").click()
    page.get_by_role("option", name="ill", exact=True).click()
    expect(page.get_by_text("Clinicians will read")).to_be_visible()
    return page


def sign_in(page):
    page.get_by_label("User name").fill("ana")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.locator(".stFormSubmitButton").get_by_role("button", name="Sign in").click()
    expect(page.get_by_text("A table with a row")).to_be_visible()


def button(page, name):
    return page.get_by_role("button", name=name)


def onward(page, step):
    return page.locator(f".st-key-next-{step} button")


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def advance(page, step):
    onward(page, step).dblclick(delay=60)
    expect(onward(page, step + 1)).to_be_visible()
    settle(page)


def test_choices_survive_double_clicks_a_cancelled_job_and_a_reload(tab):
    for step in (1, 2, 3):
        advance(tab, step)
    tab.locator(".st-key-back-4 button").dblclick(delay=60)
    advance(tab, 3)
    name = tab.get_by_label("Name", exact=True)
    name.fill("mine")
    name.press("Enter")
    tab.get_by_text("Logistic regression", exact=True).click()
    kind = tab.get_by_role("radio", name="Logistic regression").first
    settle(tab)

    tab.reload()
    expect(name).to_have_value("mine")
    expect(kind).to_be_checked()
    assert datasets.list_datasets() == []

    onward(tab, 4).dblclick(delay=60)
    expect(button(tab, "Back to the set-up")).to_be_visible()
    [job] = queue.recent_jobs("train")
    queue.cancel_job(job.id, "ana")
    expect(name).to_have_count(0)
    button(tab, "Back to the set-up").click()
    expect(name).to_have_value("mine")
    expect(kind).to_be_checked()
    onward(tab, 4).click()
    expect(tab.get_by_text(f"Job {job.id + 1}:")).to_be_visible()
    queue.cancel_job(job.id + 1, "ana")
    assert queue.get_job(job.id + 1).request == job.request
    assert (job.request["name"], job.request["settings"]) == ("mine", {"model": "logistic"})


def test_escape_closes_a_list_and_keeps_its_choice(tab):
    field = tab.get_by_role("combobox", name="Outcome column")
    for typed in ("", "x1"):
        field.click()
        field.press_sequentially(typed)
        expect(tab.get_by_role("listbox")).to_be_visible()
        for _ in range(2):
            tab.keyboard.press("Escape")
        expect(tab.get_by_role("listbox")).to_have_count(0)
        expect(field).to_have_value("ill")
        expect(field).to_be_focused()


def test_the_table_keeps_its_scroll_and_every_keystroke(tab):
    advance(tab, 1)
    grid = tab.locator(".stDataFrame")
    scroller = grid.locator(".dvn-scroller")
    scroller.evaluate("element => element.scrollTop = 350")
    expect(grid.get_by_test_id("glide-cell-3-20")).to_be_attached()
    scroller.click(position={"x": 100, "y": 90})
    selected = grid.locator("td[aria-selected=true]")
    expect(selected).to_have_count(1)
    column, row = map(int, selected.get_attribute("data-testid").split("-")[2:])
    for _ in range(3 - column):
        tab.keyboard.press("ArrowRight")
    for number, text in enumerate(("First", "Second", "Third")):
        cell = grid.get_by_test_id(f"glide-cell-3-{row + number}")
        expect(cell).to_have_attribute("aria-selected", "true")
        tab.keyboard.press("Enter")
        field = tab.locator(".gdg-input")
        field.fill(text)
        field.press("Enter")
        expect(cell).to_have_text(text)
    settle(tab)
    assert scroller.evaluate("element => element.scrollTop") == 350
    tab.get_by_role("tab", name="The clinician's form").click()
    for text in ("First", "Second", "Third"):
        expect(tab.get_by_label(text, exact=True)).to_be_attached()
