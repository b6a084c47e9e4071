"""A random walk through the app, with a clinician in one tab and an admin in another.

The walk keeps its own record of what was chosen. After each step the screen, the saved job and
`clinrisk predict` must all agree with that record.
"""

import contextlib
import io
import random

import pandas as pd
from playwright.sync_api import expect

from clinrisk.cli.main import main
from clinrisk.workspace import accounts, catalog, models, queue
from tests.fixtures import stored_model
from tests.planted import planted_table

PASSWORD = "correct horse"
OUTCOMES = ("ill", "unwell")
UNITS = ("kg", "lb")
STEPS = ("Data", "Outcome", "Questions", "Checks", "Model")
GAUGE_SHOWS = "risk => Math.abs(document.querySelector('.gauge')?.dataset.value - risk) < 1e-6"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).locator("visible=true").last


def idle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


class Clinician:
    def __init__(self, page, address, folder, rng):
        self.page, self.folder, self.rng = page, folder, rng
        self.form, self.result = page.locator(".st-key-form"), page.locator(".st-key-result")
        page.goto(f"{address}/?model=heart")
        # By model. A weight is the number as typed, and whether that was in pounds.
        self.answers, self.weights, self.us = {}, {}, False
        self.change_model()

    def weighs_in_kg(self):
        return catalog.current()[self.model].bundle.schema.question("weight").unit == "kg"

    def weigh_and_switch_units(self):
        """With no Enter between. The question of which unit was meant may be left open."""
        if not self.weighs_in_kg():
            return
        number, (old, new) = self.rng.randrange(600, 1500) / 10, UNITS[:: -1 if self.us else 1]
        self.form.get_by_label(f"weight ({old})").fill(str(number))
        self.weights[self.model] = number, self.us
        self.us = not self.us
        self.form.get_by_role("radio", name="US" if self.us else "Metric", exact=True).click()
        self.check()
        if self.rng.random() < 0.5:
            self.form.get_by_role("radio", name=f"{number:g} {new}", exact=True).click()
            self.weights[self.model] = number, self.us

    def answer(self):
        own = self.answers.setdefault(self.model, {})
        if self.rng.random() < 0.5:
            others = {"Never", "Former", "Current"} - {own.get("smoker")}
            own["smoker"] = self.rng.choice(sorted(others))
            self.form.get_by_text(own["smoker"], exact=True).click()
        else:
            own["age"] = self.rng.randrange(30, 80) + 0.5
            field = self.form.get_by_label("age", exact=True)
            field.fill(str(own["age"]).replace(".", self.rng.choice(".,")))
            field.press("Enter")

    def change_model(self):
        self.model = f"{self.rng.choice(OUTCOMES)}-local"
        self.page.get_by_role("button", name="Model:").click()
        self.page.locator(f".st-key-pick-{self.model} button").locator("visible=true").click()
        title = catalog.current()[self.model].title
        expect(self.page.get_by_role("heading", name=title, exact=True)).to_be_visible()

    def go_away_and_back(self):
        self.page.get_by_role("link", name="Batch").click()
        expect(self.page.get_by_text("Upload a file to score it")).to_be_visible()
        self.page.go_back()
        expect(self.form).to_be_visible()

    def new_patient(self):
        self.answers, self.weights = {}, {}
        button(self.page, "New patient").dblclick()

    def reload(self):
        self.answers, self.weights, self.us = {}, {}, False
        self.page.reload()
        title = catalog.current()[self.model].title
        expect(self.page.get_by_role("heading", name=title, exact=True)).to_be_visible()

    def follow_the_published_version(self, name):
        """A form in progress keeps its version until the clinician switches."""
        self.model = name
        self.page.get_by_role("button", name="Model:").click()
        self.page.locator(f".st-key-pick-{name} button").locator("visible=true").click()
        if self.answers.get(name) or name in self.weights:
            button(self.page, "Switch to the published version").click()
        if not self.weighs_in_kg():
            self.weights.pop(name, None)
        title = catalog.current()[name].title
        expect(self.page.get_by_role("heading", name=title, exact=True)).to_be_visible()

    def check(self):
        own = dict(self.answers.get(self.model, {}))
        number, in_pounds = self.weights.get(self.model, (None, self.us))
        if number and in_pounds == self.us:
            own["weight"] = number * (0.45359237 if in_pounds else 1)
        expect(self.result.get_by_text("unit not confirmed")).to_have_count(
            int(in_pounds != self.us)
        )
        expect(self.result).to_contain_text(f"{len(own)} of ")
        smoker = self.form.get_by_role("radiogroup", name="smoker").get_by_role(
            "radio", checked=True
        )
        expect(smoker).to_have_text(own.get("smoker", "Unknown"))
        if not own:
            expect(self.result).to_contain_text("No result yet")
        else:
            self.page.wait_for_function(GAUGE_SHOWS, arg=self.predicted(own))
        idle(self.page)
        shown = self.form.get_by_label("age", exact=True).input_value().replace(",", ".")
        assert shown == str(own.get("age", ""))

    def predicted(self, answers):
        row, risks = self.folder / "row.csv", self.folder / "risks.csv"
        pd.DataFrame([answers]).to_csv(row, index=False)
        with contextlib.redirect_stderr(io.StringIO()):
            assert main(["predict", self.model, str(row), "--out", str(risks)]) == 0
        return pd.read_csv(risks)["risk"][0]


class Admin:
    def __init__(self, page, address, rng, clinician):
        self.page, self.rng, self.clinician = page, rng, clinician
        page.goto(f"{address}/train")
        page.get_by_label("User name").fill("ana")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        button(page, "Sign in").click()
        self.step, self.files = 0, 0
        self.change_file()

    def press(self, name):
        target = button(self.page, name)
        target.dblclick() if self.rng.random() < 0.5 else target.click()

    def change_file(self):
        while self.step:
            self.back()
            self.check()
        self.files += 1
        self.outcome, self.title, rows = self.rng.choice(OUTCOMES), "", 400 + self.files
        table = planted_table(rows, seed=self.files).rename(columns={"ill": self.outcome})
        self.file = {"name": f"file-{self.files}.csv", "mimeType": "text/csv"}
        expect(self.page.get_by_text("A table with a row")).to_be_visible()
        self.page.locator("input[type=file]").first.set_input_files(
            self.file | {"buffer": table.to_csv(index=False).encode()}
        )
        expect(self.page.get_by_text(f"{rows} rows and 8 columns")).to_be_visible()

    def back(self):
        if self.step:
            self.press("Back")
            self.step -= 1

    def forward(self):
        if STEPS[self.step] == "Model":
            self.train_and_publish()
            return
        if STEPS[self.step] == "Outcome" and not self.title:
            self.page.get_by_role("combobox", name="Outcome column").click()
            self.page.get_by_role("option", name=self.outcome, exact=True).click()
            title, self.title = self.page.get_by_label("Title"), f"Study {self.files}"
            expect(title).to_have_value("")
            idle(self.page)
            title.fill(self.title)
            title.press("Enter")
            self.check()
        self.press("Next")
        self.step += 1

    def reload(self):
        self.page.reload()

    def train_and_publish(self):
        name, jobs, versions = f"{self.outcome}-local", self.jobs(), len(models.list_versions())
        self.page.get_by_text("Logistic regression", exact=True).click()
        expect(self.page.get_by_role("radio", name="Logistic regression")).to_be_checked()
        self.check()
        self.press("Start training")
        publish = button(self.page, f"Publish as {name}")
        publish.wait_for(timeout=300_000)
        job, *earlier = self.jobs()
        schema = job.request["schema"]
        assert earlier == jobs and self.file["name"] in job.title
        assert (schema["title"], schema["outcome"]["column"]) == (self.title, self.outcome)
        assert (job.request["name"], job.request["settings"]["model"]) == (name, "logistic")
        idle(self.page)
        if publish.is_disabled():
            self.page.get_by_test_id("stCheckbox").last.click()
        self.press(f"Publish as {name}")
        expect(self.page.get_by_text("Published as")).to_be_visible()
        assert len(models.list_versions()) == versions + 1
        assert catalog.current()[name].title == self.title
        self.clinician.follow_the_published_version(name)
        button(self.page, "Back to the set-up").click()

    def jobs(self):
        return queue.recent_jobs("train", 1_000)

    def check(self):
        expect(self.page.locator("ol.steps [aria-current]")).to_have_text(STEPS[self.step])
        if STEPS[self.step] == "Data":
            expect(self.page.get_by_text(f"{400 + self.files} rows and 8 columns")).to_be_visible()
        elif STEPS[self.step] == "Outcome" and self.title:
            expect(self.page.get_by_label("Title")).to_have_value(self.title)
        elif STEPS[self.step] == "Model":
            name = self.page.get_by_label("Name", exact=True)
            expect(name).to_have_value(f"{self.outcome}-local")
        idle(self.page)


def walk(context, address, folder, seed, steps):
    """Returns the names of the steps taken."""
    accounts.add_account("ana", PASSWORD, "admin", "test")
    for outcome, kind in zip(OUTCOMES, ("logistic", "mlp"), strict=True):
        models.add_version(f"{outcome}-local", stored_model(kind), "test", publish=True)
    rng = random.Random(seed)
    clinician = Clinician(context.new_page(), address, folder, rng)
    admin = Admin(context.new_page(), address, rng, clinician)
    moves = {clinician.answer: 8, clinician.change_model: 2, clinician.go_away_and_back: 1}
    moves |= {clinician.new_patient: 1, clinician.reload: 1, admin.forward: 10}
    moves |= {clinician.weigh_and_switch_units: 3}
    moves |= {admin.back: 2, admin.reload: 2, admin.change_file: 1}
    taken = []
    while len(taken) < steps:
        (move,) = rng.choices(list(moves), list(moves.values()))
        taken.append(move.__qualname__)
        try:
            move()
            clinician.check()
            admin.check()
        except Exception as error:
            error.add_note(f"Seed {seed}, after {taken}")
            raise
    return taken
