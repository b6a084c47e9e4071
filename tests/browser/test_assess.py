import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from clinrisk.figures.words import percent

ROW = """\
AgeCategory,Sex,HadStroke,HadCOPD,HadKidneyDisease,HadArthritis,HadDepressiveDisorder,HadAsthma,\
HadSkinCancer,WeightInKilograms
Age 70 to 74,Male,Yes,No,No,No,No,Yes,No,91.5
"""


def test_the_form_shows_the_risk_that_predict_prints(page, address, run, tmp_path):
    (tmp_path / "row.csv").write_text(ROW)
    risk = pd.read_csv(io.StringIO(run("predict", "heart", tmp_path / "row.csv")[1]))["risk"][0]

    page.goto(address)
    result, form = page.locator(".st-key-result"), page.locator(".st-key-form")
    expect(result).to_contain_text("No result yet")
    # No waiting between clicks: a quick clinician must not lose an answer.
    for answer in ("70–74", "Male", "Stroke", "Asthma"):
        form.get_by_text(answer, exact=True).click()
    form.get_by_label("Weight (kg)").fill("91.5")
    form.get_by_label("Weight (kg)").press("Enter")

    expect(result).to_contain_text("4 of 24 questions answered")
    dial = result.locator(".js-plotly-plot")
    expect(dial).to_contain_text(percent(risk))
    expect(dial).to_be_in_viewport()
    page.wait_for_function(
        "r => Math.abs(document.querySelector('.js-plotly-plot').data[0].value / 100 - r) < 1e-6",
        arg=risk,
    )
    assert result.locator(".icon-array .affected").count() == pytest.approx(risk * 100, abs=0.5)
