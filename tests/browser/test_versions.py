from playwright.sync_api import expect

from clinrisk.workspace import accounts, models, queue, tokens
from tests.browser.test_sign_in import sign_in
from tests.fixtures import stored_model
from tests.planted import planted_table


def test_a_privacy_step_runs_once_on_the_model_that_was_chosen(page, address, tmp_path):
    accounts.add_account("ana", "correct horse", "admin", "test")
    models.add_version("planted", stored_model("logistic"), "test", publish=False)
    planted_table(300, 1).to_csv(tmp_path / "d.csv", index=False)
    page.goto(f"{address}/privacy")
    page.get_by_label("User name").fill("ana")
    page.get_by_label("Password", exact=True).fill("correct horse")
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("combobox", name="Model").click()
    page.keyboard.type("planted")
    page.get_by_role("option", name="planted, version 1").click()
    page.locator("input[type=file]").first.set_input_files(tmp_path / "d.csv")
    expect(page.get_by_label("Name of the result")).to_have_value("planted")

    # Another tab saves a version, which changes the list.
    models.add_version("another", stored_model("tree"), "test", publish=True)
    page.get_by_text("Input noise", exact=True).click()
    expect(page.get_by_label("Epsilon of each number")).to_be_visible()
    page.get_by_text("I have checked these levels and ranges").click()
    page.get_by_role("button", name="Run this step").dblclick()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The job was cancelled")).to_be_visible()
    assert [job.title for job in queue.recent_jobs("privacy")] == [
        "Input noise: planted, version 1"
    ]


def test_an_admin_saves_a_calculator_and_makes_and_revokes_a_token(page, address, tmp_path):
    accounts.add_account("ana", "correct horse", "admin", "test")
    models.add_version("planted", stored_model("logistic"), "test", publish=False)
    page.goto(f"{address}/models")
    sign_in(page)
    with page.expect_download() as saved:
        # The buttons may appear in any order, so the first to appear need not be this model's.
        page.locator('[class*="st-key-calculator-planted"] button:visible').click()
    saved.value.save_as(tmp_path / "saved.html")
    page.get_by_role("tab", name="API tokens").click()
    page.get_by_label("The system that will use it").fill("records")
    page.get_by_role("button", name="Create a token").dblclick()
    token = page.get_by_text(tokens.PREFIX).inner_text()
    assert tokens.find_token(token).name == "records"
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("button", name="Revoke it").click()
    expect(page.get_by_text(tokens.PREFIX)).to_have_count(0)
    assert tokens.find_token(token) is None
    page.goto((tmp_path / "saved.html").as_uri())
    expect(page.get_by_text("not the version that clinicians were given")).to_be_visible()
    assert page.evaluate("clinrisk.predict({age: 60})")["version"] == 1
